"""Why a measure moved: its mix and rate effects, and the segments behind them. See ADR 17."""
