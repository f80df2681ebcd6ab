"""Finds the packages. They live under three folders, and setup.cfg, which holds the rest, can search only one."""

from setuptools import find_packages, setup

FOLDERS = {"gitops_check": ".", "gitops_check_plugin": "plugin", "gitops_check_webhook": "webhook"}

setup(
    package_dir={name: f"{folder}/{name}".removeprefix("./") for name, folder in FOLDERS.items()},
    packages=[
        package for name, folder in FOLDERS.items() for package in find_packages(folder, include=[name, f"{name}.*"])
    ],
)
