"""An outcome as an MCP tool's reply."""

import base64
import contextlib
import json
from pathlib import Path
from typing import Any

from ..results import Outcome, Result


def tool_result(outcome: Outcome) -> dict[str, Any]:
    """Some clients show the model only the text, others only the structure: each is complete."""
    fields = outcome.to_dict()
    content = [{"type": "text", "text": json.dumps(fields, ensure_ascii=False)}]
    for image in outcome.images if isinstance(outcome, Result) else ():
        with contextlib.suppress(OSError):  # An old job's picture may have been pruned.
            data = base64.b64encode(Path(image.path).read_bytes()).decode()
            content.append({"type": "image", "data": data, "mimeType": image.mime_type})
    return {"content": content, "structuredContent": fields, "isError": not outcome.ok}
