"""NATS's keys and JWTs, made with openssl."""

import base64
import binascii
import json
import subprocess
import time

PREFIXES = {"operator": 14 << 3, "account": 0, "user": 20 << 3}
SEED = 18 << 3


def openssl(*arguments):
    return subprocess.run(["openssl", *arguments], check=True, capture_output=True).stdout


def key_text(raw):
    return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")


def jwt_text(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Key:
    def __init__(self, path, kind):
        self.path, self.kind, prefix = path, kind, PREFIXES[kind]
        openssl("genpkey", "-algorithm", "ed25519", "-out", path)
        private, public = (openssl("pkey", "-in", path, "-outform", "DER", *more)[-32:] for more in ([], ["-pubout"]))
        self.seed = key_text(bytes([SEED | prefix >> 5, (prefix & 31) << 3]) + private)
        self.public = key_text(bytes([prefix]) + public)

    def jwt_for(self, subject, **rights):
        claims = {"iat": int(time.time()), "iss": self.public, "sub": subject.public}
        claims["nats"] = {"type": subject.kind, "version": 2, **rights}
        text = ".".join(jwt_text(json.dumps(part).encode()) for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, claims))
        signed = self.path.with_suffix(".text")
        signed.write_text(text)
        return f"{text}.{jwt_text(openssl('pkeyutl', '-sign', '-rawin', '-inkey', self.path, '-in', signed))}"
