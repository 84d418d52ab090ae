"""The error that a user can put right."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cure; commands exit with 2.

    The message names no command-line flag. `options` names the arguments that would settle the
    matter, such as `percent`, and a command shows them as its flags.
    """

    def __init__(self, *args: object, options: tuple[str, ...] = ()) -> None:
        super().__init__(*args)
        self.options = options
