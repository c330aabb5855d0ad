"""The part of the appliance that runs on a workstation."""
