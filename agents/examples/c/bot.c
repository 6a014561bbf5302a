/* A bot to copy. Build it with `cc -O2 -o bot bot.c`, and try it with `ferbl check` on its folder.
 * It picks two fields out of each view. A bot that needs more should use a JSON library. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns the text after the next `key`, or NULL. */
static char *after(char *text, const char *key) {
    char *found = strstr(text, key);
    return found ? found + strlen(key) : NULL;
}

/* Plays the highest legal action with the chance strength^4, and otherwise the lowest. */
static void reply(double strength, char *legal, int actions) {
    long lowest = strtol(legal, &legal, 10), highest = lowest;
    while (*legal == ',') highest = strtol(legal + 1, &legal, 10);
    double bold = strength * strength * strength * strength;
    printf("{\"probabilities\":[");
    for (int action = 0; action < actions; action++) {
        double chance = (action == highest) * bold + (action == lowest) * (1 - bold);
        printf(action ? ",%.6f" : "%.6f", chance);
    }
    puts("]}");
}

int main(void) {
    char *line = NULL;
    size_t size = 0;
    if (getline(&line, &size, stdin) < 0) return 1;
    int actions = 1; /* hello lists their names */
    for (char *at = after(line, "\"actions\":["); *at != ']'; at++) actions += *at == ',';
    puts("{\"protocol\":1}");
    fflush(stdout);
    while (getline(&line, &size, stdin) > 0) {
        for (char *view = line; (view = after(view, "\"strength\":"));)
            reply(strtod(view, NULL), after(view, "\"legal_actions\":["), actions);
        fflush(stdout);
    }
    return 0;
}
