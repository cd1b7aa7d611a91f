"""ALFWorld games, the policies that play them, and the runner of the RELIC studies."""
