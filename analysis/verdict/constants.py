"""The numbers by which the verdict judges, each with its reason.

Most are used when a verdict is fitted, and reach a model file as its limits. Those under the last
two headings are used as a model runs, so a change to one changes existing models too.
"""

# The size of the job
MOST_ROWS = 1000  # enough for a 99 % limit; more would slow the search for the nearest sample
MOST_FOLDS = 5  # each costs a fit of the components

# The region that the calibration's spectra fill
COMPONENTS = 16  # at most: each costs time on every spectrum
ROWS_A_COMPONENT = 5  # with fewer, a component follows single samples
CHANNELS_A_COMPONENT = 3  # so that most of a spectrum is left over for Q
ABOVE_NOISE = 3.0  # times the strongest component that pure noise would give
ROUNDING = 1e-12  # of the first component's variance: a weaker one is only rounding
PRECISION = 1e-5  # of the values: no noise is taken as less, or single precision would show
DARK = 2.0  # absorbance, above which a channel's noise may swamp its signal
SWAMPED = 8.0  # times the noise of the quietest tenth of the channels
MOST_SMOOTHING = 3.0  # times its own noise, that a channel may take on from its neighbours

# Limits
LIMIT_LEVEL = 0.99  # of held-out samples stay under each statistic's limit
GROSS = 20.0  # times the upper quartile: a faulty or exotic sample, which must not set a limit
MOST_EXTRAPOLATED = 3.0  # times the largest figure seen, that a fitted tail may reach
LEAST_LIMIT = 1e-3  # where the components explain everything, the residual is only rounding
TOLERANCE = 1.5  # times a limit's distance: sound later batches reach this, and faults pass it

# Plateaus, and weak or flat spectra
SHORTEST_PLATEAU = 5  # channels; rounding alone gives shorter runs of equal values
PLATEAU_MARGIN = 1.5  # times the longest run that rounding gave in the calibration
MASKED = 0.9  # of the rows: neighbours that are equal in so many are masked pixels, or padding
WEAKEST = (0.5, 0.85)  # of the weakest calibration sample: lower, the more the samples vary
BLANK_NOISE = 0.3  # of the quiet channels' misfit: an empty cell has only the detector's share

# Dim channels, which some samples darken
DIM_TOLERANCES = (0.035, 0.07)  # the least that is given, and the most that is still of use
DIM_STRIDE = 4  # a band is wider than this, so one channel of so many will show it
DARKEST = 2.5  # absorbance, beyond which a channel tells nothing of the line through it

# Intervals
COVERAGE = 0.95
PLENTY = 100  # errors, beyond which their own quantile is steadier than any assumed shape
BLOCKS_T = 2.78  # Student's t for five blocks, as the rows of one block err together
WORTH_VARYING = 3.0  # the gain in log likelihood that widths must bring for varying by sample
NARROWEST = 0.02  # of the mean error, so that no sample's interval shrinks to nothing
ESCAPE_LEVEL = 0.01  # the chance under which test rows that escape their intervals widen them
DETECTION = 3.3 / 1.96  # half-widths: 3.3 standard deviations, for 5 % of each kind of mistake
TOTAL_MARGIN = 1.05  # times the calibration's largest total, as its samples are only a few

# Skill
LEAST_SKILL = 0.05  # R², or the share of the way from chance to perfect: noise reaches this by luck
FEWEST_TEST_ROWS = 10  # fewer can all lie near the mean, where no model beats guessing it

# Classes
LEAST_PROBABILITY = 0.9  # of a good class; it is learnt on like material, and too high for others
CLASS_COMPONENTS = 40  # classes often differ only in weak components, beyond the first 16
ROWS_A_CLASS_COMPONENT = 2  # the limit is from held-out rows, so it allows for overfitting
CLASS_LIMIT = 1.8  # standard deviations of the log distance from a class: 96 % of it lies within
SLOPE_WINDOW = 11  # channels, of the derivative in which a class's region is drawn
USUAL_Q = 2 / 3  # the quantile of held-out Q above which a class grows less likely
PENALTIES = (1.0, 1e-3, 0.1, 1.0)  # on each class's offset, the shared one, the lead, the support

# As a model runs: values
READING_MARGIN = 0.1  # of a reading's calibrated span, allowed on either side
INTERPOLATION_SHARE = 1 / 3  # of the interval, that interpolating may add without widening it much
MOST_WIDENING = 10.0  # times the usual interval; a spectrum that far out has long been doubted
OVER_WHOLE = 1.1  # times the whole sample: a pure substance may read a little over
BELOW_NONE = 0.5  # of the highest reference: a drifted zero reads a little under
GROSS_TOTAL = 10.0  # times the calibration's largest: a wrong unit, and no longer a rich sample
MOST_SUPPORT = 3.0  # in log odds, so that one very near neighbour does not decide
UNUSUAL_Q = 1.5  # times its usual level, from which Q is named as the cause of a doubtful class
COARSE_STEPS = 0.05  # of a spectrum's steps being its smallest show that it has been rounded

# As a model runs: the words for a residual. Each is a share of its sum of squares.
SPIKE = 0.45  # in three channels
SHIFT = 0.6  # along the spectrum's slope
SHIFTED_REST = 0.25  # left once the spectrum is moved back
NOISE = 0.3  # shared between neighbours at most, and outside the worst twentieth at least
BAND = 0.4  # within a twenty-fifth of the axis either side of the worst channel
FEWEST_FOR_A_CAUSE = 20  # channels, and not a share: with fewer, no shape can be told from another
