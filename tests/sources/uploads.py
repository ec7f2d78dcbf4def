"""HTTP requests byte for byte as recorders upload a call to rdio-scanner, going by their source code."""

import json
import socket
from http.client import HTTPResponse

KEY = "3f2b8c1e-7a44-4d0b-9c55-0e6f1d2a7b93"


def sdrtrunk(port, audio=None, **fields):
    """Java's client offers HTTP/2. With no audio it is the hello."""
    boundary = b"--sdrtrunk-sdrtrunk-sdrtrunk"
    parts = [
        (f'name="{name}"', str(value).encode())
        for name, value in ({"key": KEY, "system": 1} | fields).items()
    ]
    parts += [('filename="1800000000.mp3"; name="audio"', audio)] if audio else []
    body = _form(boundary, parts)
    headers = [
        "Connection: Upgrade, HTTP2-Settings",
        f"Content-Length: {len(body)}",
        f"Host: 127.0.0.1:{port}",
        "HTTP2-Settings: AAEAAEAAAAIAAAABAAMAAABkAAQBAAAAAAUAAEAA",
        "Upgrade: h2c",
        f"Content-Type: multipart/form-data; boundary={boundary.decode()}",
        "User-Agent: sdrtrunk",
    ]
    return _request("/api/call-upload", headers, body)


def trunk_recorder(port, call, audio, key=KEY):
    """libcurl's form, with the audio before the key, and lists that are pasted together."""
    sources = (
        f'{{ "pos": {each["pos"]:.2f}, "src": {each["src"]}, "tag": "{each["tag"]}" }}'
        for each in call["srcList"]
    )
    spans = (
        f'{{"freq": {call["freq"]}, "time": {each["time"]}, "pos": {each["pos"]:.2f}}}'
        for each in call["srcList"]
    )
    fields = {
        "audioName": "call.wav",
        "audioType": "audio/wav",
        "dateTime": call["start_time"],
        "frequencies": f"[{', '.join(spans)}]",
        "frequency": call["freq"],
        "key": key,
        "patches": json.dumps(call.get("patched_talkgroups", [])),
        "talkgroup": call["talkgroup"],
        "talkgroupGroup": "",
        "talkgroupLabel": call["talkgroup_tag"],
        "sources": f"[{', '.join(sources)}]",
        "system": 11,
        "systemLabel": call["short_name"],
    }
    return _by_curl(port, "/api/call-upload", audio, fields)


def upload_script(port, call, audio):
    return _by_curl(
        port, "/api/trunk-recorder-call-upload", audio, {"key": KEY, "meta": json.dumps(call), "system": 11}
    )


def post(port, request=b"", pieces=()):
    """The status and the text of the answer to a request, which is sent whole or in pieces."""
    with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
        for piece in pieces or [request]:
            connection.sendall(piece)
        with HTTPResponse(connection) as answer:
            answer.begin()
            return answer.status, answer.read().decode()


def _by_curl(port, path, audio, fields):
    boundary = b"------------------------d74496d66958873e"
    parts = [('name="audio"; filename="call.wav"\r\nContent-Type: application/octet-stream', audio)]
    body = _form(
        boundary, parts + [(f'name="{name}"', str(value).encode()) for name, value in fields.items()]
    )
    headers = [f"Host: 127.0.0.1:{port}", "User-Agent: TrunkRecorder1.0", "Accept: */*"]
    headers += [
        f"Content-Length: {len(body)}",
        f"Content-Type: multipart/form-data; boundary={boundary.decode()}",
    ]
    return _request(path, headers, body)


def _form(boundary, parts):
    opened = (
        b"--%s\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % (boundary, head.encode(), data)
        for head, data in parts
    )
    return b"".join(opened) + b"--%s--\r\n" % boundary


def _request(path, headers, body):
    return "\r\n".join([f"POST {path} HTTP/1.1", *headers, "", ""]).encode() + body
