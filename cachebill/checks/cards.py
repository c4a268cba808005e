"""The price card that most lessons use."""

from cachebill.prices.lookup import price_of

ON = "2026-09-26"
SONNET = price_of("claude-sonnet-5", on=ON)
READ = SONNET.read or 0
