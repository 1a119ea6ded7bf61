"""The report as the app shows it. The one in a download is left as the command writes it."""

from eigenlens.report.bundle import vega_bundle

_POLICY = "script-src "


def with_shared_script(page: str) -> str:
    """With Vega as a file of its own, which the browser then compiles once and not for every change."""
    inline = f'<script type="module">{vega_bundle()}</script>'
    return page.replace(inline, '<script defer src="../vega.js"></script>', 1).replace(_POLICY, f"{_POLICY}'self' ", 1)


def shared_script() -> str:
    """Enclosed as a module is. Browsers keep a classic script's compiled code more readily."""
    return f'(() => {{"use strict";\n{vega_bundle()}\n}})();'
