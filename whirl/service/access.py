"""Who may reach the service. It imports no framework, so that the command can check its options first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from hmac import compare_digest

TOKEN_VARIABLE = "WHIRL_TOKEN"
# It has to stand in a URL as it is.
TOKEN = "[A-Za-z0-9_-]{16,}"
LOOPBACK = r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]+)?"
LOOPBACK_ORIGIN = f"https?://{LOOPBACK}"


@dataclass(frozen=True)
class Access:
    """`origins` are those that browsers may come from, beside the loopback ones."""

    token: str | None = field(default=None, repr=False)
    origins: Sequence[str] = ()

    def allows_origin(self, origin: str | None) -> bool:
        """Only browsers send one."""
        return origin is None or origin in self.origins or bool(re.fullmatch(LOOPBACK_ORIGIN, origin))

    def allows_host(self, host: str) -> bool:
        """A web page can point its own name at the loopback address. It cannot know a token."""
        return self.token is not None or bool(re.fullmatch(LOOPBACK, host.lower()))

    def is_token(self, text: str) -> bool:
        return self.token is not None and compare_digest(text.encode(), self.token.encode())
