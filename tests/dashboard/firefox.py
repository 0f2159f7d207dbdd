"""An ordinary Firefox, driven over its own Marionette protocol. Playwright needs a patched one."""

import contextlib
import json
import shutil
import socket
import subprocess

from tests.servers import until

SECONDS = 90


@contextlib.contextmanager
def firefox(profile, downloads):
    """Gives a function that runs a WebDriver command, and returns its value."""
    preferences = {
        "marionette.port": 0,
        "browser.download.folderList": 2,  # The folder below, and not the user's own.
        "browser.download.dir": str(downloads),
    }
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    with subprocess.Popen([program, "--headless", "--marionette", "--profile", profile]) as process:
        try:
            announced = profile / "MarionetteActivePort"
            port = int(until(lambda: announced.exists() and announced.read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), SECONDS) as connection,
                connection.makefile("rb") as answers,
            ):

                def command(name, **parameters):
                    message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
                    connection.sendall(b"%d:%s" % (len(message), message))
                    _, _, error, result = _receive(answers)
                    assert not error, error
                    return result.get("value")

                _receive(answers)  # Its greeting.
                command("NewSession", timeouts={"implicit": 1000 * SECONDS // 2})
                yield command
        finally:
            process.terminate()


def _receive(stream):
    """A message is its length, a colon, and JSON."""
    length = b""
    while (digit := stream.read(1)).isdigit():
        length += digit
    return json.loads(stream.read(int(length)))
