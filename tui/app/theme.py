from textual.theme import Theme

DARK = Theme(
    name="relic-dark",
    primary="#5aa9d6",
    secondary="#8f86d8",
    accent="#e0a63c",
    warning="#e0a63c",
    success="#4fb873",
    error="#e5534b",
    foreground="#dfe2e7",
    background="#12151b",
    surface="#191d25",
    panel="#242a35",
)
LIGHT = Theme(
    name="relic-light",
    primary="#1f78b4",
    secondary="#6355c7",
    accent="#c77c00",
    warning="#c77c00",
    success="#1f9a4c",
    error="#d6332b",
    foreground="#1d2129",
    background="#faf8f3",
    surface="#ffffff",
    panel="#e9e5da",
    dark=False,
)
