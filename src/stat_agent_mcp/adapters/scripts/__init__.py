"""Standalone scripts that reproduce a result from its receipt.

Only `writer` runs here. The other modules, and each engine's loader, are copied
into scripts. So they import nothing of ours but each other, and no two define the same name.
"""
