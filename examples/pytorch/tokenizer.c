#include "tokenizer.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_TOKEN = 128 };

static unsigned char lengths[VOCABULARY];
static char spellings[VOCABULARY][LONGEST_TOKEN];

// Gives VOCABULARY if no token is spelled so.
static int32_t find_token(const char *text, size_t length) {
  int32_t token = 0;
  while (token < VOCABULARY &&
         (lengths[token] != length || memcmp(spellings[token], text, length) != 0))
    ++token;
  return token;
}

bool read_vocabulary(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return false;
  bool is_whole = true;
  for (int i = 0; is_whole && i < VOCABULARY; ++i)
    is_whole = fread(&lengths[i], 1, 1, file) && lengths[i] <= LONGEST_TOKEN &&
               fread(spellings[i], lengths[i], 1, file);
  fclose(file);
  for (int byte = 0; is_whole && byte < 256; ++byte)
    is_whole = find_token(&(char){(char)byte}, 1) < VOCABULARY;
  return is_whole;
}

void print_token(int32_t token) { fwrite(spellings[token], lengths[token], 1, stdout); }

static enum kind { END, SPACE, LETTER, DIGIT, OTHER } kind_of(unsigned char c) {
  return !c                      ? END
         : isspace(c)            ? SPACE
         : isalpha(c) || c > 127 ? LETTER
         : isdigit(c)            ? DIGIT
                                 : OTHER;
}

// No token spans two words. A word is a contraction, or a run of one kind and the space before it.
static size_t measure_word(const char *text) {
  static const char *const contractions[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d", NULL};
  for (const char *const *word = contractions; *word; ++word)
    if (!strncmp(text, *word, strlen(*word)))
      return strlen(*word);
  size_t length = text[0] == ' ' && text[1];
  enum kind kind = kind_of(text[length]);
  while (kind_of(text[length]) == kind)
    ++length;
  return length - (kind == SPACE && length > 1 && text[length]);
}

// Joins neighbours until none can be joined. Tokens are numbered in the order of their merges.
static int merge(const char *word, int32_t *tokens, int count) {
  for (;; --count) {
    int32_t best = VOCABULARY;
    int place = 0;
    for (int i = 0, start = 0; i + 1 < count; start += lengths[tokens[i++]]) {
      int32_t joined = find_token(word + start, lengths[tokens[i]] + lengths[tokens[i + 1]]);
      if (joined < best)
        best = joined, place = i;
    }
    if (best == VOCABULARY)
      return count;
    tokens[place] = best;
    memmove(tokens + place + 1, tokens + place + 2, (count - place - 2) * sizeof *tokens);
  }
}

int tokenize(const char *text, int32_t *tokens, int capacity) {
  int count = 0;
  while (*text) {
    int32_t pieces[LONGEST_TOKEN];
    size_t length = measure_word(text);
    if (length > LONGEST_TOKEN)
      length = LONGEST_TOKEN;
    for (size_t i = 0; i < length; ++i)
      pieces[i] = find_token(text + i, 1);
    int added = merge(text, pieces, (int)length);
    if (added > capacity - count)
      return -1;
    memcpy(tokens + count, pieces, added * sizeof *tokens);
    count += added;
    text += length;
  }
  return count;
}
