"""USD and USDZ, through usd-core. These modules run only in a child process."""
