"""What the browser is told to allow."""

EVERY_RESPONSE = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
}

UNCHANGING = {"Cache-Control": "private, max-age=86400, immutable"}

# A report carries a policy of its own.
PAGE = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"}
