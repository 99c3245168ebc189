import pytest
from sqlalchemy import text

from lastgood.errors import ConflictError, InputError, NotFoundError
from lastgood.store.tokens import Scope, create_token, find_token, revoke_token


def test_token_is_kept_only_as_a_hash_until_it_is_revoked(project):
    with project.service.database.write() as session:
        secret = create_token(session, "nightly", Scope.SUBMIT)
        assert find_token(session, secret).name == "nightly"
        assert secret not in str(session.execute(text("SELECT * FROM tokens")).one())
        revoke_token(session, "nightly")
        assert find_token(session, secret) is None


def test_names_that_are_taken_unknown_or_odd_are_refused(plain_project):
    with plain_project.service.database.write() as session:
        create_token(session, "nightly", Scope.READ)
        with pytest.raises(ConflictError, match="Revoke it first"):
            create_token(session, "nightly", Scope.ADMIN)
        with pytest.raises(NotFoundError, match="token list"):
            revoke_token(session, "weekly")
        with pytest.raises(InputError, match="up to 64 letters"):
            create_token(session, "(operator)", Scope.READ)
