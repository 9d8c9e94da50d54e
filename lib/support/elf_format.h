// The parts of the 64-bit ELF format that zl uses, under the specification's names. Code objects are ELF on
// every host, so they do not come from the system's headers.
#ifndef ZLI_ELF_FORMAT_H
#define ZLI_ELF_FORMAT_H

#include <stdint.h>

// NOLINTBEGIN(readability-identifier-naming)
typedef struct Elf64_Ehdr {
    unsigned char e_ident[16];
    uint16_t e_type, e_machine;
    uint32_t e_version;
    uint64_t e_entry, e_phoff, e_shoff;
    uint32_t e_flags;
    uint16_t e_ehsize, e_phentsize, e_phnum, e_shentsize, e_shnum, e_shstrndx;
} Elf64_Ehdr;

typedef struct Elf64_Phdr {
    uint32_t p_type, p_flags;
    uint64_t p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align;
} Elf64_Phdr;

typedef struct Elf64_Shdr {
    uint32_t sh_name, sh_type;
    uint64_t sh_flags, sh_addr, sh_offset, sh_size;
    uint32_t sh_link, sh_info;
    uint64_t sh_addralign, sh_entsize;
} Elf64_Shdr;

typedef struct Elf64_Sym {
    uint32_t st_name;
    unsigned char st_info, st_other;
    uint16_t st_shndx;
    uint64_t st_value, st_size;
} Elf64_Sym;

typedef struct Elf64_Rela {
    uint64_t r_offset, r_info;
    int64_t r_addend;
} Elf64_Rela;

typedef struct Elf64_Dyn {
    int64_t d_tag;
    union {
        uint64_t d_val, d_ptr;
    } d_un;
} Elf64_Dyn;

typedef struct Elf64_Nhdr {
    uint32_t n_namesz, n_descsz, n_type;
} Elf64_Nhdr;
// NOLINTEND(readability-identifier-naming)

#define ELFMAG "\177ELF"
enum { SELFMAG = 4, EI_CLASS = 4, EI_DATA = 5, ELFCLASS64 = 2, ELFDATA2LSB = 1 };
enum { ET_REL = 1, ET_DYN = 3 };
enum { EM_X86_64 = 62, EM_CUDA = 190, EM_AMDGPU = 224 };

enum { PT_LOAD = 1, PT_DYNAMIC = 2, PT_NOTE = 4 };
enum { PF_X = 1, PF_W = 2, PF_R = 4 };

enum { SHN_UNDEF = 0, SHN_LORESERVE = 0xff00, SHN_ABS = 0xfff1, SHN_XINDEX = 0xffff };
enum { SHF_WRITE = 1, SHF_ALLOC = 2, SHF_EXECINSTR = 4 };
enum { SHT_NULL = 0, SHT_PROGBITS = 1, SHT_SYMTAB = 2, SHT_STRTAB = 3, SHT_RELA = 4, SHT_HASH = 5 };
enum { SHT_DYNAMIC = 6, SHT_NOTE = 7, SHT_NOBITS = 8, SHT_REL = 9, SHT_DYNSYM = 11 };
enum { SHT_X86_64_UNWIND = 0x70000001 };

enum { STB_LOCAL = 0, STT_FUNC = 2, STV_DEFAULT = 0, STV_PROTECTED = 3 };
#define ELF64_ST_BIND(info) ((info) >> 4)
#define ELF64_ST_TYPE(info) ((info) & 15)
#define ELF64_ST_VISIBILITY(other) ((other) & 3)

enum { R_X86_64_64 = 1, R_X86_64_PC32 = 2, R_X86_64_PLT32 = 4, R_X86_64_GOTPCREL = 9, R_X86_64_PC64 = 24 };
enum { R_X86_64_GOTPCRELX = 41, R_X86_64_REX_GOTPCRELX = 42 };
#define ELF64_R_SYM(info) ((info) >> 32)
#define ELF64_R_TYPE(info) ((info) & UINT32_MAX)
#define ELF64_R_INFO(symbol, type) ((uint64_t)(symbol) << 32 | (type))

enum { DT_NULL = 0, DT_NEEDED = 1, DT_HASH = 4, DT_STRTAB = 5, DT_SYMTAB = 6, DT_RELA = 7, DT_RELASZ = 8 };
enum { DT_RELAENT = 9, DT_STRSZ = 10, DT_SYMENT = 11 };

#endif
