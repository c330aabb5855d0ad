"""The part of the appliance that runs at the door."""
