"""How a finding's `why` mentions the install, upgrade or rollout that excuses it."""


def during(why: str, change: str | None) -> str:
    return f"{why} This was during {change}." if change else why


def ended_during(why: str, change: str | None) -> str:
    return f"{why} It ended by itself during {change}." if change else why
