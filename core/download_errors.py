"""Error messages that name the cause of a failed HTTP download, for `requests` and the hub."""

from collections.abc import Iterator
from http.client import responses

_RETRY_LATER = "run again later"
_REMEDY_BY_STATUS = {
    401: "the server requires valid credentials",
    403: "the server or a proxy denies access",
    404: "check the name",
    407: "the proxy requires valid credentials",
    429: f"the server's rate limit is exceeded; {_RETRY_LATER}",
}
# Matched by class name, because `requests` and each release of the hub's client have their own.
_NETWORK_CAUSE_BY_CLASS = {
    "SSLError": "the TLS handshake failed",
    "ProxyError": "the proxy failed",
    "Timeout": "the request timed out",
    "TimeoutException": "the request timed out",
    "ChunkedEncodingError": "the connection was dropped",
    "RemoteProtocolError": "the connection was dropped",
    "ConnectionError": "the connection failed",
    "TransportError": "the connection failed",
}


def iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error`, then each exception in its chain, ending with the root cause."""
    while error:
        yield error
        error = error.__cause__ or error.__context__


def get_http_status(error: BaseException) -> int | None:
    """Return the status code of the HTTP error response that caused `error`, or None."""
    for cause in iterate_causes(error):
        status: int = getattr(getattr(cause, "response", None), "status_code", 0)
        if status >= 400:
            return status
    return None


def describe_download_error(error: BaseException) -> str:
    """Return the cause of `error`, and the remedy if the cause is the server or the network."""
    if status := get_http_status(error):
        remedy = _REMEDY_BY_STATUS.get(status, _RETRY_LATER)
        return f"HTTP {status} {responses.get(status, 'error')}; {remedy}"
    causes = list(iterate_causes(error))
    detail = describe_exception(causes[-1])
    class_names = {base.__name__ for cause in causes for base in type(cause).__mro__}
    for class_name, description in _NETWORK_CAUSE_BY_CLASS.items():
        if class_name in class_names:
            return f"{description} ({detail}); check the network and run again to resume"
    return detail


def describe_exception(error: BaseException) -> str:
    """Return the class name of `error` and the first line of its message."""
    return f"{type(error).__name__}: {str(error).strip().partition('\n')[0]}"
