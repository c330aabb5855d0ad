"""Adding, changing and removing operators."""

from typing import Self

from pydantic import Field

from appliance.app.request import LocalCommand, Query
from appliance.app.state import SiteState
from appliance.app.transaction import Transaction
from appliance.domain.actor import Actor, Permission
from appliance.domain.checked import Checked
from appliance.domain.credential import SecretHash
from appliance.domain.errors import ApplianceError, Conflict, Forbidden
from appliance.domain.event import Event, EventKind, FieldChange
from appliance.domain.kinds import Role
from appliance.domain.operator import FIRST_OWNER, MOST_ACCOUNTS, Accounts, Operator, TotpSecret, clean_login


class OperatorSummary(Checked):
    """An operator, without their secrets."""

    name: str
    role: Role
    password: bool  # Without one they cannot log in.
    totp: bool

    @classmethod
    def of(cls, operator: Operator) -> Self:
        return cls(
            name=operator.name,
            role=operator.role,
            password=bool(operator.password_hash),
            totp=bool(operator.totp_secret),
        )


class LoginChange(Checked):
    """A change to how an operator logs in. Whatever is left out stays as it is."""

    password_hash: SecretHash | None = Field(default=None, repr=False)
    totp_secret: TotpSecret | None = Field(default=None, repr=False)
    drop_totp: bool = False

    def applied_to(self, operator: Operator) -> Operator:
        totp_secret = None if self.drop_totp else self.totp_secret or operator.totp_secret
        password_hash = self.password_hash or operator.password_hash
        return operator.model_copy(update={"password_hash": password_hash, "totp_secret": totp_secret})


class ListOperators(Query[list[OperatorSummary]]):
    """Everyone who has a login for the console."""

    action = "operators.list"
    permission = Permission.MANAGE_OPERATORS

    def run(self, state: SiteState) -> list[OperatorSummary]:
        return [OperatorSummary.of(each) for each in state.store.accounts.read().operators]


class AddOperator(LocalCommand[OperatorSummary]):
    """Give someone a login with a role."""

    action = "operators.add"
    permission = Permission.MANAGE_OPERATORS

    name: str
    role: Role
    password_hash: SecretHash | None = Field(default=None, repr=False)

    def run(self, transaction: Transaction) -> OperatorSummary:
        accounts, name = transaction.store.accounts.read(), clean_login(self.name)
        if known := accounts.operator(name):
            raise Conflict(f"there is already an operator {known.name!r}, who is a {known.role}")
        require_room(accounts)
        return _save(transaction, None, Operator(name=name, role=self.role, password_hash=self.password_hash))


class ChangeOperator(LocalCommand[OperatorSummary]):
    """Change an operator's role, or how they log in. A new password or secret ends their sessions."""

    action = "operators.change"
    permission = Permission.MANAGE_OPERATORS

    name: str
    role: Role | None = None
    login: LoginChange = LoginChange()

    def run(self, transaction: Transaction) -> OperatorSummary:
        before = transaction.store.accounts.read().known_operator(self.name)
        after = self.login.applied_to(before).model_copy(update={"role": self.role or before.role})
        if after != before and transaction.actor == before.actor.name:
            raise Conflict("your own role is changed by another owner, and your own login under your name")
        return _save(transaction, before, after)


class ChangeOwnLogin(LocalCommand[OperatorSummary]):
    """Change the password or the one-time codes of the operator who asks."""

    action = "operators.change_own"
    permission = Permission.OWN_LOGIN

    login: LoginChange
    name: str = ""  # Whatever is given, it becomes the sender's.

    def as_sent_by(self, actor: Actor) -> Self:
        if actor.operator is None:
            raise Forbidden(f"{actor.name} is no operator, and has no login to change")
        return self.model_copy(update={"name": actor.operator})

    def run(self, transaction: Transaction) -> OperatorSummary:
        before = transaction.store.accounts.read().known_operator(self.name)
        return _save(transaction, before, self.login.applied_to(before))


class RemoveOperator(LocalCommand[tuple[str, ...]]):
    """Take a login away, which ends its sessions. Gives the tokens that they made, since those still work."""

    action = "operators.remove"
    permission = Permission.MANAGE_OPERATORS

    name: str

    def run(self, transaction: Transaction) -> tuple[str, ...]:
        accounts = transaction.store.accounts.read()
        operator = accounts.known_operator(self.name)
        if transaction.actor == operator.actor.name:
            raise Conflict("your own login is removed by another owner, so that one always remains")
        others = tuple(each for each in accounts.operators if each != operator)
        transaction.store.accounts.save(Accounts(operators=others, tokens=accounts.tokens))
        transaction.log(Event(kind=EventKind.OPERATOR, state="removed", facts={"name": operator.name}))
        return tuple(each.name for each in accounts.tokens if each.made_by == operator.actor.name)


class SetPassword(LocalCommand[OperatorSummary]):
    """Set the first owner's password. A site that has no owner gets one."""

    action = "console.set_password"
    permission = Permission.MANAGE_OPERATORS

    password_hash: SecretHash = Field(repr=False)

    def run(self, transaction: Transaction) -> OperatorSummary:
        if owner := transaction.store.accounts.read().first_owner:
            return _save(transaction, owner, LoginChange(password_hash=self.password_hash).applied_to(owner))
        return AddOperator(name=FIRST_OWNER, role=Role.owner, password_hash=self.password_hash).run(transaction)


def require_room(accounts: Accounts) -> None:
    if len(accounts.operators) + len(accounts.tokens) >= MOST_ACCOUNTS:
        raise ApplianceError(f"a site has at most {MOST_ACCOUNTS} operators and tokens")


def _save(transaction: Transaction, before: Operator | None, after: Operator) -> OperatorSummary:
    if after != before:
        accounts = transaction.store.accounts
        accounts.save(accounts.read().with_operator(after))
        changes = []
        if before is None or before.role != after.role:
            changes.append(FieldChange(field="role", old=before.role.value if before else None, new=after.role.value))
        for field, key in (("password", "password_hash"), ("one_time_codes", "totp_secret")):
            if getattr(before, key, None) != getattr(after, key):
                changes.append(FieldChange(field=field, old=None, new="set" if getattr(after, key) else "off"))
        state = "changed" if before else "added"
        transaction.log(Event(kind=EventKind.OPERATOR, state=state, facts={"name": after.name}, changes=tuple(changes)))
    return OperatorSummary.of(after)
