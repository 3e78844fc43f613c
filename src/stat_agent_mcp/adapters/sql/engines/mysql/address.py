"""A MySQL URL as PyMySQL's arguments. A receipt's script holds a copy of this."""

from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

MYSQL_URL_OPTIONS = ("unix_socket", "ssl_mode", "ssl_ca", "ssl_cert", "ssl_key")
SSL_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")


def mysql_url_options(url: str) -> dict[str, str]:
    """Providers write `ssl-mode`, as MySQL's own client does."""
    pairs = parse_qsl(urlsplit(url).query, strict_parsing=True)
    return {name.replace("-", "_"): value for name, value in pairs}


def ssl_mode_of(options: dict[str, str]) -> str:
    if "ssl_mode" in options:
        return options["ssl_mode"].upper()
    if "ssl_ca" in options:
        return "VERIFY_IDENTITY"
    # A socket never leaves the machine, and setting TLS up takes longer than most calls.
    return "DISABLED" if "unix_socket" in options else "PREFERRED"


def mysql_arguments(url: str) -> dict[str, Any]:
    parts, options = urlsplit(url), mysql_url_options(url)
    mode = ssl_mode_of(options)
    files = {name: options.get(f"ssl_{name}") for name in ("ca", "cert", "key")}
    tls: dict[str, object] = {name: path for name, path in files.items() if path}
    if tls or mode not in ("DISABLED", "PREFERRED"):  # Given none, PyMySQL prefers TLS.
        tls |= {"verify_mode": "VERIFY" in mode, "check_hostname": mode == "VERIFY_IDENTITY"}
    return {
        "host": parts.hostname,
        "port": parts.port or 3306,
        "unix_socket": options.get("unix_socket"),
        "user": unquote(parts.username or "") or None,
        "password": unquote_to_bytes(parts.password or ""),
        "database": unquote(parts.path[1:]) or None,
        "ssl_disabled": mode == "DISABLED",
        "ssl": tls,
    }
