"""What holds for every request to the console's port, and for every answer, whether a page's or the API's."""

from contextlib import suppress

from flask import Response, abort, request

from appliance.app.accounts.console import own_names
from appliance.config.console import is_address
from appliance.web.context import context

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def check_transport() -> None:
    if "Transfer-Encoding" in request.headers:  # The server holds a whole chunk in memory, and no browser sends any.
        abort(411, "Send the body whole, with its Content-Length.")
    # Another site can point its own name at this address, but it cannot pose as a number or as one of our names.
    host = request.host.lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_address(name) and name.removesuffix(".") not in own_names(context().setup.config):
        abort(400, "The console does not answer to this name. Add it to `names` under [console].")


def finish_response(response: Response) -> Response:
    response.headers.update(HEADERS)
    # The server would read the rest of a refused upload into memory, all at once. After a 413 it hangs up.
    with suppress(OSError):
        while response.status_code not in (411, 413) and request.input_stream.read(2**16):
            pass
    return response
