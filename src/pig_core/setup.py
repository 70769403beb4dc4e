from setuptools import find_packages, setup

setup(
    name="pig_core",
    version="0.1.0",
    packages=find_packages(),
    package_data={"pig_core": ["dds/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pig_core"]),
        ("share/pig_core", ["package.xml"]),
    ],
)
