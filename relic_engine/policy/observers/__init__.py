"""Ways to tell programs apart that never see a reward."""
