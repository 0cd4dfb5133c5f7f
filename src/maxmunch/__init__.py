"""Which vocabulary entries occur here?"""

__version__ = "0.1.0"
