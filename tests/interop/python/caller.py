"""A client on either Python SDK that keeps four calls in flight, and prints a line for each answer.

Usage: caller.py 1|2 COMMAND...
"""

import asyncio
import itertools
import json
import os
import sys
import time

import mcp

NUMBERS = itertools.count(1)


async def keep_calling(client):
    text = ""
    while text != "version-101":
        call, sent = next(NUMBERS), time.time()
        text = (await client.call_tool("version", {"call": call})).content[0].text
        print(json.dumps({"call": call, "sent": sent, "text": text}), flush=True)


async def main(sdk, command, *arguments):
    transport = mcp.stdio_client(mcp.StdioServerParameters(command=command, args=list(arguments), env=dict(os.environ)))
    if sdk == "2":
        async with mcp.Client(transport) as client:
            await asyncio.gather(*(keep_calling(client) for _ in range(4)))
    else:
        async with transport as streams, mcp.ClientSession(*streams) as client:
            await client.initialize()
            await asyncio.gather(*(keep_calling(client) for _ in range(4)))


asyncio.run(main(*sys.argv[1:]))
