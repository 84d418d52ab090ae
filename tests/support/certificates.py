"""Self-signed certificates, for servers that speak TLS."""

import subprocess

from support.needs import program


def certificate(folder, name, address="127.0.0.1"):
    """The files of a new certificate and of its key."""
    files = folder / f"{name}.crt", folder / f"{name}.key"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    words += f" -addext subjectAltName=IP:{address}"
    command = [program("openssl"), *words.split(), "-out", files[0], "-keyout", files[1]]
    subprocess.run(command, check=True, capture_output=True)
    return files
