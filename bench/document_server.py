"""The scripted server with one tool and one resource, both from files: `document_server.py schema=FILE page=FILE`."""

import sys
from pathlib import Path
from typing import Any

from stdio_server import Server, encode, text_result


class DocumentServer(Server):
    def result(self, method: str, params: dict[str, Any], size: int) -> bytes:
        match method:
            case "tools/list":
                schema = Path(self.options["schema"]).read_bytes()
                return b'{"tools":[{"name":"probe","description":"The probe tool","inputSchema":%s}]}' % schema
            case "tools/call":
                return text_result("probe-called")
            case "resources/read":
                page = {
                    "uri": params["uri"],
                    "mimeType": "text/markdown" if self.options["page"].endswith(".md") else "text/javascript",
                    "text": Path(self.options["page"]).read_text(),
                }
                return encode({"contents": [page]})
        return super().result(method, params, size)


def main() -> None:
    server = DocumentServer(sys.argv[1:])
    for line in sys.stdin.buffer:
        for batch in server.answer(line):
            sys.stdout.buffer.write(b"\n".join(batch) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
