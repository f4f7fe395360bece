/* Searches a compilation unit for the functions at an address. libdw's own search does not look
 * into Fortran modules, C++ namespaces, or procedures that lie inside others. */
#include "stacks/dw_lines.h"

#include "common/text.h"
#include "stacks/names.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NESTING = 64 };

/* From a unit's child down to the entry that is being looked at. */
struct trail {
    Dwarf_Die entries[MOST_NESTING];
    size_t depth;
};

static bool is_function(Dwarf_Die *entry)
{
    const int tag = dwarf_tag(entry);
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

/* Walks the whole unit, and returns the way to the deepest function that holds the address. */
static struct trail find_innermost(Dwarf_Die *unit, Dwarf_Addr address)
{
    struct trail best = {0};
    struct trail now = {0};
    now.depth = dwarf_child(unit, &now.entries[0]) == 0;
    while (now.depth > 0) {
        Dwarf_Die *entry = &now.entries[now.depth - 1];
        if (now.depth > best.depth && is_function(entry) && dwarf_haspc(entry, address) > 0)
            best = now;
        if (now.depth < MOST_NESTING && dwarf_child(entry, entry + 1) == 0) {
            now.depth++;
            continue;
        }
        while (now.depth > 0 &&
               dwarf_siblingof(&now.entries[now.depth - 1], &now.entries[now.depth - 1]) != 0)
            now.depth--;
    }
    return best;
}

/* clang writes no index of addresses, so each unit may have to be asked. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            return unit;
    return NULL;
}

static const char *read_text(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word read_number(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

/* Only a mangled name has a C++ function's class and arguments. Allocated. */
static char *name_function(Dwarf_Die *function, const char *from_symbol)
{
    const char *mangled = read_text(function, DW_AT_linkage_name);
    const char *name = read_text(function, DW_AT_name);
    if (mangled && (text_starts(mangled, "_Z") || strstr(mangled, "_MOD_")))
        return names_demangle(mangled);
    if (dwarf_tag(function) == DW_TAG_subprogram && (!name || strchr(from_symbol, '(')))
        return text_copy(from_symbol);
    return text_copy(name ? name : "");
}

static void set_line(struct frame *frame, const char *path, Dwarf_Word line)
{
    frame->file = path && line ? (char *)text_base_name(path) : NULL;
    frame->line = frame->file ? (uint32_t)line : 0;
}

void lines_add_frames(Dwfl_Module *module, Dwarf_Addr address, const struct frame *plain,
                      struct stack *stack)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = find_unit(module, address, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    Dwarf_Files *files = NULL;
    int number = 0;
    if (!line || dwarf_lineno(line, &number) < 0 || dwarf_getsrcfiles(unit, &files, NULL) < 0)
        return;
    struct frame frame = *plain;
    set_line(&frame, dwarf_linesrc(line, NULL, NULL), (Dwarf_Word)number);
    struct trail trail = find_innermost(unit, address - bias);
    if (trail.depth == 0)
        stack_add_frame(stack, &frame);
    for (size_t depth = trail.depth; depth > 0; depth--) {
        Dwarf_Die *entry = &trail.entries[depth - 1];
        if (!is_function(entry))
            continue;
        frame.function = name_function(entry, plain->function);
        stack_add_frame(stack, &frame);
        free(frame.function);
        if (dwarf_tag(entry) == DW_TAG_subprogram)
            break;
        set_line(&frame, dwarf_filesrc(files, read_number(entry, DW_AT_call_file), NULL, NULL),
                 read_number(entry, DW_AT_call_line));
    }
}
