"""An OAuth server that gives signed tokens to one client."""

import base64
import json
import time
from pathlib import Path
from urllib.parse import parse_qs

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from .receiver import Answer, Receiver, Request


def _encoded(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


class TokenServer(Receiver):
    """Takes the client credentials grant at any path. `issued` has every token, and each lasts `life_seconds`."""

    client_id = "binwake"
    client_secret = "oauth-secret"
    audience = "kafka"

    def __init__(self, certificate: Path | None = None) -> None:
        super().__init__(self._grant, certificate)
        self.life_seconds = 600
        self.issued: list[str] = []
        self.all_expire_at = 0
        self.is_down = False
        self._key = rsa.generate_private_key(65537, 2048)

    @property
    def key_set(self) -> str:
        """The JWKS by which a broker checks the tokens."""
        numbers = self._key.public_key().public_numbers()
        key = {"n": _encoded(numbers.n.to_bytes(256, "big")), "e": _encoded(numbers.e.to_bytes(3, "big"))}
        return json.dumps({"keys": [{"kty": "RSA", "kid": "1", "alg": "RS256", "use": "sig", **key}]})

    def _grant(self, request: Request) -> Answer:
        login = base64.b64encode(f"{self.client_id}:{self.client_secret}".encode()).decode()
        grant = parse_qs(request.body.decode()).get("grant_type")
        as_json = {"Content-Type": "application/json"}
        if self.is_down:
            return Answer(503, as_json, json.dumps({"error": f"cannot check {self.client_secret}"}).encode())
        if request.headers.get("authorization") != f"Basic {login}" or grant != ["client_credentials"]:
            return Answer(401, as_json, b'{"error":"invalid_client"}')
        now = int(time.time())
        claims = {"sub": self.client_id, "aud": self.audience, "iat": now, "exp": now + self.life_seconds + 1}
        parts = {"alg": "RS256", "kid": "1"}, claims | {"jti": str(len(self.issued))}
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        token = f"{signed}.{_encoded(self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"
        self.issued.append(token)
        self.all_expire_at = now + self.life_seconds + 1
        return Answer(200, as_json, json.dumps({"access_token": token, "expires_in": self.life_seconds}).encode())
