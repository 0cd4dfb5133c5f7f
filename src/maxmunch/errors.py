"""The errors that maxmunch adds to Python's own."""


class LimitError(ValueError):
    """An input or a result is past one of the documented limits."""


class ModelError(ValueError):
    """A model file is damaged, inconsistent or uses something unsupported."""
