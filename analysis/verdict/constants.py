"""The numbers by which the verdict judges, each with its reason."""

LEAST_SKILL = 0.05  # R², or the share of the way from chance to perfect: noise reaches this by luck
FEWEST_TEST_ROWS = 10  # fewer can all lie near the mean, where no model beats guessing it
