"""The stages that come before the fusion, each on its device."""
