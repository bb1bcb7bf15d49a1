"""The UBayFS dashboard: a Shiny app that is a client of the public API."""

from typing import Any

from fsteps.runtime.errors import require_extra


def dashboard(frame: Any = None, *, port: int = 0, browser: bool = True) -> None:
    """Serve the UBayFS dashboard to this computer only, until interrupted.

    Args:
        frame: The data to start with: a frame, or the path of a file.
        port: The port to listen on; by default, any free one.
        browser: Whether to open the page in a browser.
    """
    require_extra("dashboard", "shiny", "matplotlib", "pyarrow")
    from fsteps.app.app import make_app
    from fsteps.app.serving import serve

    serve(make_app(frame), port, browser)
