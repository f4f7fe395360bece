/* Text from users and nodes may hold any bytes. These make it safe to show, as an allocated
 * string, by writing \xNN for whatever is not. */
#ifndef LAUNCHER_CONSOLE_ESCAPE_H
#define LAUNCHER_CONSOLE_ESCAPE_H

/* Keeps printable UTF-8 and newlines. */
char *escape_for_terminal(const char *text);
/* Keeps all valid UTF-8. */
char *escape_for_json(const char *text);

#endif
