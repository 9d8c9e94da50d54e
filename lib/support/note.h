/* PTX has no pointer types and no signs, so a comment line can give a kernel's parameters as C++ has them:
 *
 *     // zl.types step: x=float const*; n=int; p=Particle*@24/8; mode=Mode@short
 *
 * Each is a name and a type, and either may be empty. After @ come the size and alignment of a struct, or the
 * underlying type of an enum. A variable's note has one entry, a pointer to it.
 *
 * lib/source writes the note, the parser and saved code carry the text after the
 * colon, and lib/exec reads it. Being a comment, it means nothing to other readers of the PTX. */
#ifndef ZLI_NOTE_H
#define ZLI_NOTE_H

#define ZLI_NOTE_START "\n// zl.types "

#endif
