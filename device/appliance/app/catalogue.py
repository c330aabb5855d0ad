"""The table of everything that can be asked of a site. Each request declares its name and permission itself."""

from typing import Any

from appliance.app import disclosures, door_orders, maintenance, retention
from appliance.app.accounts import console, login, operators, tokens
from appliance.app.alarms.past import AcknowledgeAlarms, ListAlarms
from appliance.app.backup import automatic, files
from appliance.app.backup.create import MakeBackup
from appliance.app.backup.restore import RestoreBackup
from appliance.app.bulk.command import ImportPeople
from appliance.app.bulk.export import ExportPeople
from appliance.app.bulk.withdrawn import GetWithdrawn
from appliance.app.enrolment.check import CheckEnrolment
from appliance.app.enrolment.command import Enrol
from appliance.app.fleet import commands as fleet
from appliance.app.fleet import joining, orders
from appliance.app.log import queries as log
from appliance.app.log.export import ExportLog
from appliance.app.log.report import ExportReport, ReadReport, ReadReportPage
from appliance.app.log.show_picture import ShowPicture
from appliance.app.models import commands as models
from appliance.app.people import commands, disclosure, queries, report, search, visitors
from appliance.app.request import Request
from appliance.app.rules import commands as rules

REQUESTS: tuple[type[Request[Any]], ...] = (
    # People
    Enrol,
    CheckEnrolment,
    commands.ChangePerson,
    commands.RemovePerson,
    ImportPeople,
    ExportPeople,
    GetWithdrawn,
    queries.ListPeople,
    queries.ListDamaged,
    queries.FindPerson,
    queries.GetPerson,
    queries.GetShotPicture,
    search.SearchPeople,
    report.ShowPerson,
    disclosure.ExportPerson,
    visitors.IssuePass,
    visitors.WithdrawPass,
    # Groups, schedules and holidays
    rules.GetRules,
    rules.SetSchedule,
    rules.RemoveSchedule,
    rules.SetGroup,
    rules.RemoveGroup,
    rules.AddHolidays,
    rules.RemoveHoliday,
    # The door
    door_orders.GetStatus,
    door_orders.TakePicture,
    door_orders.Unlock,
    door_orders.Lockdown,
    door_orders.TrustClock,
    door_orders.GetLatestLogged,
    door_orders.Swipe,
    door_orders.TypePin,
    door_orders.TakeLastCard,
    door_orders.ListUnknownCards,
    door_orders.Reload,
    ListAlarms,
    AcknowledgeAlarms,
    # The log, and what is erased in time
    log.SearchLog,
    log.ReadLogPage,
    log.ReadLogAfter,
    log.ListLoggedDoors,
    log.CheckLog,
    ExportLog,
    ReadReport,
    ReadReportPage,
    ExportReport,
    ShowPicture,
    retention.CountRunningTime,
    retention.EraseSomethingDue,
    retention.EraseEndedPasses,
    # Bundles
    models.GetBundle,
    models.GetRecognition,
    models.ListWithoutTemplate,
    models.ListRetired,
    models.GetCrops,
    models.StoreVectors,
    models.SwitchBundle,
    # The site
    maintenance.CreateSite,
    maintenance.CheckDatabase,
    maintenance.CheckAccessRecord,
    maintenance.AcceptConfig,
    MakeBackup,
    files.SaveBackup,
    automatic.RotateBackups,
    automatic.CheckBackups,
    RestoreBackup,
    disclosures.NoteDisclosure,
    # Several doors
    fleet.GetPlace,
    fleet.BecomeHead,
    fleet.InviteDoor,
    fleet.RemoveDoor,
    fleet.LockDownDoor,
    orders.ListDoors,
    orders.GetDoorsHealth,
    orders.AwaitDoors,
    orders.UnlockDoor,
    orders.TakeDoorPicture,
    orders.GetDoorRegistration,
    orders.TakeDoorCard,
    orders.ListDoorCards,
    joining.GetBelongings,
    joining.GetFaceToBring,
    joining.JoinFleet,
    # Operators and tokens
    login.ReadAccounts,
    login.RecallAccounts,
    login.NoteLogin,
    operators.SetPassword,
    operators.ListOperators,
    operators.AddOperator,
    operators.ChangeOperator,
    operators.ChangeOwnLogin,
    operators.RemoveOperator,
    tokens.ListTokens,
    tokens.AddToken,
    tokens.RevokeToken,
    console.SwitchOff,
)
BY_ACTION = {request.action: request for request in REQUESTS}
