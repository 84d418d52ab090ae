"""The error that a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cure; commands exit with 2."""
