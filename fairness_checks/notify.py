"""Tells a Slack-compatible webhook that a batch was blocked."""

from __future__ import annotations

import html
import json
import os
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from fairness_checks.errors import PolicyError
from fairness_checks.secrets import expand

if TYPE_CHECKING:
    from fairness_checks.gate.policy import Policy
    from fairness_checks.result import Result

_MOST_CHARACTERS = 3_000
_TOO_MANY_REQUESTS = 429
_USUAL_WAIT_SECONDS = 1.0


def notify(policy: Policy, result: Result, report: str | os.PathLike[str] | None = None) -> str | None:
    """Announce a blocked batch, and return what went wrong. Delivery never changes the verdict, so it never raises."""
    settings = policy.notify
    if not settings or not result.blocked:
        return None
    text = f"{result.name}: {result.explain(most=5)}"[:_MOST_CHARACTERS]
    text += f"\nReport: {report}" if report else ""
    # Slack reads <...> as a link or a mention.
    body = json.dumps({"text": html.escape(text, quote=False), "mrkdwn": False}).encode()
    outcome: list[str | None] = [f"no answer in {settings.timeout:g} s"]
    # A socket's timeout restarts with every byte, so the whole call gets a deadline of its own.
    sender = threading.Thread(
        target=lambda: outcome.append(_post(settings.webhook, body, settings.timeout)), daemon=True
    )
    sender.start()
    sender.join(settings.timeout)
    return outcome[-1] and f"The notification was not delivered: {outcome[-1]}. The verdict stands."


def _post(webhook: str, body: bytes, timeout: float) -> str | None:
    """The webhook's URL is its password, so no message repeats it."""
    from urllib import error, request

    class NoRedirects(request.HTTPRedirectHandler):
        """Slack redirects an unknown webhook to a page that answers 200."""

        def redirect_request(self, *_: object, **__: object) -> None:
            return None

    deadline = time.monotonic() + timeout

    def send(url: str) -> None:
        message = request.Request(url, body, {"Content-Type": "application/json"})
        request.build_opener(NoRedirects).open(message, timeout=timeout).close()

    try:
        url = expand(webhook)
        if not url.startswith(("https://", "http://")):
            return "`notify.webhook` must start with https://"
        try:
            send(url)
        except error.HTTPError as refusal:
            wait = _seconds_until(refusal.headers.get("Retry-After", ""))
            if refusal.code != _TOO_MANY_REQUESTS or time.monotonic() + wait >= deadline:
                raise
            refusal.close()
            time.sleep(wait)
            send(url)
    except PolicyError as unset:
        return str(unset).rstrip(".")
    except error.HTTPError as refusal:
        refusal.close()
        redirect = ", a redirect, so check `notify.webhook`" if refusal.code < 400 else ""
        return f"the webhook answered {refusal.code}{redirect}"
    except Exception as failure:
        return f"the webhook could not be reached ({type(getattr(failure, 'reason', failure)).__name__})"
    return None


def _seconds_until(retry_after: str) -> float:
    """The header gives either seconds or a date."""
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return _USUAL_WAIT_SECONDS
