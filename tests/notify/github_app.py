"""The part of GitHub that signs an App in."""

import secrets
from datetime import UTC, datetime
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

APP_ID, INSTALLATION = 123456, 77


@cache
def private_key(name="the App's"):
    """In the form in which GitHub hands it out."""
    key = rsa.generate_private_key(65537, 2048)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


class GitHubApp:
    def __init__(self, installed_on):
        self.installed_on = installed_on
        # With the times at which they expire.
        self.tokens = {}
        self.lifetime = 3600

    def serves(self, request):
        return request.path.startswith("/app/") or request.path.endswith("/installation")

    def serve(self, request):
        public = serialization.load_pem_private_key(private_key().encode(), None).public_key()
        try:
            signed = request.headers.get("Authorization", "").removeprefix("Bearer ")
            claims = jwt.decode(signed, public, ["RS256"], issuer=str(APP_ID), options={"require": ["iat", "exp"]})
        except jwt.PyJWTError:
            return 401, {"message": "A JSON web token could not be decoded"}
        if claims["exp"] - claims["iat"] > 660:
            return 401, {"message": "'Expiration time' claim ('exp') is too far in the future"}
        if (request.method, request.path) == ("POST", f"/app/installations/{INSTALLATION}/access_tokens"):
            token, expires = f"ghs_{APP_ID}_{secrets.token_hex()}.{secrets.token_hex()}", request.at + self.lifetime
            self.tokens[token] = expires
            return 201, {"token": token, "expires_at": f"{datetime.fromtimestamp(expires, UTC):%Y-%m-%dT%H:%M:%SZ}"}
        if request.path == "/app/installations":
            return 200, [{"id": INSTALLATION} for _ in self.installed_on]
        if request.path in (f"/repos/{repo}/installation" for repo in self.installed_on):
            return 200, {"id": INSTALLATION}
        return 404, {"message": "Not Found"}
