class Error(RuntimeError):
    """A call that the library refused, or a failure. `status` is the name of its gda_status."""

    def __init__(self, message: str, status: str = "GDA_ERR_INVALID") -> None:
        super().__init__(message)
        self.status = status
