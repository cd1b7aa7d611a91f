"""Game files, where they come from, and the two engines that play them."""
