"""Packs a program as deploy/release packs usher, for the tests' node: ARCHIVE IMAGE PROGRAM [ARGUMENT...]"""

import sys
from pathlib import Path

from releasing import image
from releasing.basics import Reference
from releasing.root import Root

archive, reference, program, *arguments = sys.argv[1:]
name, _, tag = reference.rpartition(":")
image.write(Path(archive), Reference(name, tag), Root.around(Path(program), "/program"), ["/program", *arguments])
