#include "driver/objects.h"

#include "support/system.h"

#include <ar.h>
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };
static const char magic[8] = "ADLIRIR";

typedef struct {
  char magic[8];
  uint32_t version, flag_bytes;
  uint64_t bitcode_bytes;
} Header;

/* Bitcode has no checksum, and a flipped bit may give another valid program. The first flag holds
 * one, in a form that means nothing to a compile of IR. */
static const char checksum_flag[] = "-DADLIR_CHECKSUM=";

static uint64_t hash_bytes(uint64_t hash, const char *data, size_t size) {
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ (unsigned char)data[i]) * UINT64_C(0x100000001B3); /* FNV-1a. */
  return hash;
}

static const char *checksum_of(Arena *arena, Carried carried) {
  uint64_t hash = UINT64_C(0xCBF29CE484222325);
  EACH (flag, carried.flags)
    hash = hash_bytes(hash, flag, strlen(flag) + 1);
  return format(arena, "%s%016" PRIx64, checksum_flag,
                hash_bytes(hash, carried.bitcode, carried.size));
}

bool write_section(Arena *arena, Carried carried, const char *path) {
  Bytes flags = {0}, section = {0};
  const char *checksum = checksum_of(arena, carried);
  append_bytes(arena, &flags, checksum, strlen(checksum) + 1);
  EACH (flag, carried.flags)
    append_bytes(arena, &flags, flag, strlen(flag) + 1);
  Header header = {{0}, FORMAT_VERSION, (uint32_t)flags.count, carried.size};
  memcpy(header.magic, magic, sizeof magic);
  append_bytes(arena, &section, &header, sizeof header);
  append_bytes(arena, &section, flags.items, (size_t)flags.count);
  append_bytes(arena, &section, carried.bitcode, carried.size);
  return write_file(path, section.items, (size_t)section.count);
}

static bool read_at(Member file, uint64_t offset, void *into, size_t size) {
  if (offset > file.size || size > file.size - offset)
    return false;
  memcpy(into, file.data + offset, size);
  return true;
}

static Member find_section(Member object, const char *wanted) {
  Elf64_Ehdr file;
  Elf64_Shdr first, names, section;
  if (!read_at(object, 0, &file, sizeof file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 ||
      file.e_ident[EI_CLASS] != ELFCLASS64 || file.e_type != ET_REL ||
      !read_at(object, file.e_shoff, &first, sizeof first))
    return (Member){0};
  uint64_t count = file.e_shnum ? file.e_shnum : first.sh_size;
  uint64_t names_at = file.e_shstrndx == SHN_XINDEX ? first.sh_link : file.e_shstrndx;
  if (!read_at(object, file.e_shoff + names_at * sizeof names, &names, sizeof names))
    return (Member){0};
  char name[sizeof IR_SECTION];
  size_t length = strlen(wanted) + 1;
  for (uint64_t i = 0;
       i < count && read_at(object, file.e_shoff + i * sizeof section, &section, sizeof section);
       i++)
    if (read_at(object, names.sh_offset + section.sh_name, name, length) &&
        memcmp(name, wanted, length) == 0 && section.sh_offset <= object.size &&
        section.sh_size <= object.size - section.sh_offset)
      return (Member){object.name, object.data + section.sh_offset, section.sh_size};
  return (Member){0};
}

bool may_have_requests(Carried carried) {
  return memmem(carried.bitcode, carried.size, "__enzyme_", strlen("__enzyme_")) ||
         memmem(carried.bitcode, carried.size, "__adlir_launch", strlen("__adlir_launch"));
}

Member find_embedded_bitcode(Member object) { return find_section(object, ".llvmbc"); }

static bool read_header(Member section, size_t at, Header *header) {
  if (!read_at(section, at, header, sizeof *header) ||
      memcmp(header->magic, magic, sizeof magic) != 0)
    return complain("the IR in '%s' is damaged; compile it again", section.name);
  if (header->version != FORMAT_VERSION)
    return complain("'%s' has IR of format %u, from a later Adlir; this one reads format %d",
                    section.name, header->version, FORMAT_VERSION);
  size_t left = section.size - at - sizeof *header;
  return (header->flag_bytes <= left && header->bitcode_bytes <= left - header->flag_bytes) ||
         complain("the IR in '%s' is cut short; compile it again", section.name);
}

/* A checksum whose own name is damaged still shows by its place and its "-D". */
static bool read_record(Arena *arena, const char *data, Header header, Carried *carried) {
  *carried = (Carried){{0}, data + header.flag_bytes, header.bitcode_bytes};
  const char *flags = arena_string(arena, data, header.flag_bytes), *flag = flags;
  carried->trusted = starts_with(flags, "-D") || strstr(flags, checksum_flag + strlen("-D"));
  flag += carried->trusted ? strlen(flags) + 1 : 0;
  for (; flag < flags + header.flag_bytes; flag += strlen(flag) + 1)
    PUSH(arena, carried->flags, flag);
  return !carried->trusted || same_text(flags, checksum_of(arena, *carried));
}

bool find_carried(Arena *arena, Member object, CarriedList *found) {
  if (is_bitcode(object))
    PUSH(arena, *found, (Carried){{0}, object.data, object.size});
  Member section = find_section(object, IR_SECTION);
  Header header;
  for (size_t at = 0; at < section.size;
       at += sizeof header + header.flag_bytes + header.bitcode_bytes) {
    Carried carried;
    if (!read_header(section, at, &header))
      return false;
    if (!read_record(arena, section.data + at + sizeof header, header, &carried))
      return complain("the IR in '%s' is damaged; compile it again", object.name);
    PUSH(arena, *found, carried);
  }
  return true;
}

static const char *member_name(Arena *arena, const struct ar_hdr *header, const char *long_names) {
  const char *name = arena_string(arena, header->ar_name, sizeof header->ar_name);
  if (*name != '/')
    return arena_string(arena, name, strcspn(name, "/"));
  size_t at = strtoul(name + 1, NULL, 10);
  name = at < strlen(long_names) ? long_names + at : "";
  size_t length = strcspn(name, "\n");
  return arena_string(arena, name, length && name[length - 1] == '/' ? length - 1 : length);
}

/* A thin archive names files, relative to its own folder. */
static void read_thin_member(Arena *arena, Member archive, Member *member) {
  const char *slash = *member->name == '/' ? NULL : strrchr(archive.name, '/');
  int folder = slash ? (int)(slash + 1 - archive.name) : 0;
  member->data =
      read_file(arena, format(arena, "%.*s%s", folder, archive.name, member->name), &member->size);
}

Members archive_members(Arena *arena, Member archive) {
  Members members = {0};
  bool thin = starts_with(archive.data, "!<thin>\n");
  const char *long_names = "";
  struct ar_hdr header;
  for (size_t at = SARMAG; (thin || starts_with(archive.data, ARMAG)) &&
                           read_at(archive, at, &header, sizeof header);) {
    at += sizeof header;
    Member member = {
        NULL, archive.data + at,
        strtoull(arena_string(arena, header.ar_size, sizeof header.ar_size), NULL, 10)};
    bool special = header.ar_name[0] == '/' && (header.ar_name[1] < '0' || header.ar_name[1] > '9');
    if (special || !thin) {
      if (member.size > archive.size - at)
        break;
      at += member.size + member.size % 2;
    }
    if (special && header.ar_name[1] == '/')
      long_names = arena_string(arena, member.data, member.size);
    if (special)
      continue;
    member.name = member_name(arena, &header, long_names);
    if (thin)
      read_thin_member(arena, archive, &member);
    if (member.data)
      PUSH(arena, members, member);
  }
  return members;
}
