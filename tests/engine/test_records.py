from dataclasses import field, replace

from gitops_check.base.records import record


@record
class Login:
    user: str
    password: str = field(default="", repr=False)
    uses: list = field(default_factory=list, compare=False, repr=False)


@record(slots=True)
class User:
    user: str


def test_records_are_equal_by_their_class_and_compared_fields():
    login = Login("a", "b")
    assert {login, Login("a", "b", [1]), replace(login, user="a")} == {login}
    assert login != Login("a", "c") and Login("a") != User("a") == User("a")


def test_a_hidden_field_is_not_shown():
    assert repr(Login("a", "hunter2")) == "Login(user='a')"
