"""Failures that a user can act on. Each message names the cause and the remedy."""


class SynapseError(Exception):
    """Shown to the user as it is, with no traceback."""

    status = 500


class InvalidRequest(SynapseError):
    status = 400


class Unauthorized(SynapseError):
    status = 401


class Forbidden(SynapseError):
    status = 403


class NotFound(SynapseError):
    status = 404


class Conflict(SynapseError):
    """The request is well formed, but the stored state does not allow it."""

    status = 409


class TooLarge(InvalidRequest):
    status = 413


class TooManyRequests(SynapseError):
    status = 429


class Unavailable(SynapseError):
    """Something the request needs is down, and trying again later may work."""

    status = 503
