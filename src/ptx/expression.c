/* Constant expressions. Where the assembler and the PTX ISA differ, these follow the assembler, and
 * a test compares the two. */
#include <locale.h>
#include <stdlib.h>

#include "ptx/internal.h"

enum { MOST_DEPTH = 64, WARP_SIZE = 32 };

typedef struct parser {
    const cj_token *at;
    int depth;
    bool failed;
} parser;

typedef enum operation {
    EITHER,
    BOTH,
    OR,
    XOR,
    AND,
    EQUAL,
    UNEQUAL,
    LEFT,
    RIGHT,
    AT_MOST,
    AT_LEAST,
    LESS,
    MORE,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    OPERATIONS
} operation;

static const struct {
    char text[3];
    int precedence;
} operations[OPERATIONS] = {
    [EITHER] = {"||", 1}, [BOTH] = {"&&", 2},     [OR] = {"|", 3},       [XOR] = {"^", 4},
    [AND] = {"&", 5},     [EQUAL] = {"==", 6},    [UNEQUAL] = {"!=", 6}, [AT_MOST] = {"<=", 7},
    [LESS] = {"<", 7},    [AT_LEAST] = {">=", 7}, [MORE] = {">", 7},     [LEFT] = {"<<", 8},
    [RIGHT] = {">>", 8},  [ADD] = {"+", 9},       [SUBTRACT] = {"-", 9}, [MULTIPLY] = {"*", 10},
    [DIVIDE] = {"/", 10}, [REMAINDER] = {"%", 10}};

static cj_number fail(parser *p) {
    p->failed = true;
    return (cj_number){0};
}

static bool take(parser *p, const char *text) {
    const bool found = !p->failed && cj_token_is(p->at, text);
    p->at += found;
    return found;
}

static double real_of(cj_number number) {
    double real = 0;
    memcpy(&real, &number.bits, sizeof real);
    return real;
}

static cj_number from_real(double real) {
    cj_number number = {.type = CJ_NUMBER_DOUBLE};
    memcpy(&number.bits, &real, sizeof real);
    return number;
}

static cj_number truth(bool holds) {
    return (cj_number){holds, CJ_NUMBER_SIGNED};
}

static cj_number read_decimal(parser *p, const cj_token *token) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return fail(p);
    char *end = NULL;
    const double real = strtod_l(token->text, &end, plain);
    freelocale(plain);
    const size_t digits = strspn(token->text, "0123456789");
    return end == token->text + token->length && digits < token->length &&
                   strchr(".eE", token->text[digits])
               ? from_real(real)
               : fail(p);
}

static cj_number read_literal(parser *p) {
    const cj_token *const token = p->at;
    cj_number number = {WARP_SIZE, CJ_NUMBER_SIGNED};
    if (take(p, "WARP_SZ"))
        return number;
    if (token->kind != CJ_TOKEN_NUMBER)
        return fail(p);
    p->at++;
    if (!cj_token_bits(token, &number.bits))
        return read_decimal(p, token);
    if (token->length > 2 && strchr("fFdD", token->text[1]))
        number.type = strchr("fF", token->text[1]) ? CJ_NUMBER_SINGLE : CJ_NUMBER_DOUBLE;
    else if (token->text[token->length - 1] == 'U' || number.bits > INT64_MAX)
        number.type = CJ_NUMBER_UNSIGNED;
    return number;
}

/* `order` is negative, zero or positive. */
static cj_number compare(operation op, int order) {
    const bool holds[OPERATIONS] = {[EQUAL] = order == 0,
                                    [UNEQUAL] = order != 0,
                                    [AT_MOST] = order <= 0,
                                    [AT_LEAST] = order >= 0,
                                    [LESS] = order<0, [MORE] = order> 0};
    return truth(holds[op]);
}

static bool compares(operation op) {
    return op == EQUAL || op == UNEQUAL || (op >= AT_MOST && op <= MORE);
}

static cj_number apply_to_reals(parser *p, operation op, double x, double y) {
    if (compares(op))
        return __builtin_isunordered(x, y) ? fail(p) : compare(op, (x > y) - (x < y));
    if (op == ADD || op == SUBTRACT)
        return from_real(op == ADD ? x + y : x - y);
    if (op == MULTIPLY || (op == DIVIDE && (y < 0 || y > 0)))
        return from_real(op == MULTIPLY ? x * y : x / y);
    return fail(p);
}

static cj_number divide(parser *p, operation op, cj_number x, cj_number y, cj_number_type type) {
    if (y.bits == 0)
        return fail(p);
    if (op == REMAINDER || type == CJ_NUMBER_UNSIGNED)
        return (cj_number){op == DIVIDE ? x.bits / y.bits : x.bits % y.bits, CJ_NUMBER_UNSIGNED};
    return (cj_number){
        y.bits == UINT64_MAX ? 0 - x.bits : (uint64_t)((int64_t)x.bits / (int64_t)y.bits), type};
}

static cj_number apply_to_integers(parser *p, operation op, cj_number x, cj_number y) {
    const cj_number_type type = x.type == y.type ? x.type : CJ_NUMBER_UNSIGNED;
    const uint64_t a = x.bits;
    const uint64_t b = y.bits;
    const uint64_t sign = (uint64_t)(type == CJ_NUMBER_SIGNED) << 63;
    if (compares(op))
        return compare(op, ((a ^ sign) > (b ^ sign)) - ((a ^ sign) < (b ^ sign)));
    if (op == EITHER || op == BOTH)
        return truth(op == EITHER ? a || b : a && b);
    if (op == DIVIDE || op == REMAINDER)
        return divide(p, op, x, y, type);
    const uint64_t fill = x.type == CJ_NUMBER_SIGNED && a > INT64_MAX ? UINT64_MAX : 0;
    if (op == LEFT || op == RIGHT)
        return (cj_number){op == LEFT ? a << b % 64 : ((a ^ fill) >> b % 64) ^ fill, x.type};
    const uint64_t results[OPERATIONS] = {[OR] = a | b,  [XOR] = a ^ b,      [AND] = a & b,
                                          [ADD] = a + b, [SUBTRACT] = a - b, [MULTIPLY] = a * b};
    return (cj_number){results[op], type};
}

static cj_number apply(parser *p, operation op, cj_number x, cj_number y) {
    if (cj_is_integer(x) && cj_is_integer(y))
        return apply_to_integers(p, op, x, y);
    return x.type == CJ_NUMBER_DOUBLE && y.type == CJ_NUMBER_DOUBLE
               ? apply_to_reals(p, op, real_of(x), real_of(y))
               : fail(p);
}

static cj_number apply_sign(parser *p, char sign, cj_number x) {
    if (x.type == CJ_NUMBER_DOUBLE && (sign == '+' || sign == '-'))
        return sign == '+' ? x : from_real(-real_of(x));
    if (!cj_is_integer(x))
        return fail(p);
    if (sign == '!' || sign == '~')
        return sign == '!' ? truth(x.bits == 0) : (cj_number){~x.bits, CJ_NUMBER_UNSIGNED};
    return (cj_number){sign == '+' ? x.bits : 0 - x.bits, x.type};
}

/* NOLINTBEGIN(misc-no-recursion): MOST_DEPTH bounds it */
static cj_number read_expression(parser *p);

static cj_number read_unary(parser *p) {
    const cj_token *const first = p->at;
    cj_number x;
    if (p->failed || ++p->depth > MOST_DEPTH)
        return fail(p);
    if (cj_token_among(first, " + - ! ~ ")) {
        p->at++;
        x = apply_sign(p, *first->text, read_unary(p));
    } else if (!take(p, "(")) {
        x = read_literal(p);
    } else if (take(p, ".s64") || take(p, ".u64")) {
        x = take(p, ")") ? read_unary(p) : fail(p);
        p->failed |= !cj_is_integer(x);
        x.type = cj_token_is(first + 1, ".s64") ? CJ_NUMBER_SIGNED : CJ_NUMBER_UNSIGNED;
    } else {
        x = read_expression(p);
        p->failed |= !take(p, ")");
    }
    p->depth--;
    return x;
}

/* Each character of an operator is a token. The longest that matches counts. */
static operation next_operation(const parser *p) {
    operation found = OPERATIONS;
    for (operation op = 0; p->at->kind == CJ_TOKEN_PUNCTUATION && op < OPERATIONS; op++) {
        const char *const text = operations[op].text;
        if (text[0] == p->at->text[0] &&
            (text[1] ? text[1] == p->at->text[1] && p->at[1].length == 1 : found == OPERATIONS))
            found = op;
    }
    return found;
}

static cj_number read_binary(parser *p, int least_precedence) {
    cj_number x = read_unary(p);
    for (operation op = 0; !p->failed && (op = next_operation(p)) != OPERATIONS &&
                           operations[op].precedence >= least_precedence;) {
        p->at += strlen(operations[op].text);
        x = apply(p, op, x, read_binary(p, operations[op].precedence + 1));
    }
    return x;
}

static cj_number read_expression(parser *p) {
    const cj_number condition = read_binary(p, 0);
    if (!take(p, "?"))
        return condition;
    p->depth++;
    const cj_number yes = read_expression(p);
    const cj_number no = take(p, ":") ? read_expression(p) : fail(p);
    p->depth--;
    p->failed |= !cj_is_integer(condition) || !cj_is_integer(yes) || !cj_is_integer(no);
    return condition.bits ? yes : no;
}
/* NOLINTEND(misc-no-recursion) */

bool cj_ptx_evaluate(const cj_token **cursor, cj_number *number) {
    parser p = {.at = *cursor};
    /* Nearly all are one literal, and an initialiser may have millions. */
    *number = p.at->kind == CJ_TOKEN_NUMBER && *p.at[1].text == ',' ? read_literal(&p)
                                                                    : read_expression(&p);
    *cursor = p.at;
    return !p.failed;
}

bool cj_operand_integer(cj_operand operand, uint64_t *value) {
    cj_number number = {0};
    const bool is_integer = operand.first < operand.end &&
                            cj_ptx_evaluate(&operand.first, &number) &&
                            operand.first == operand.end && cj_is_integer(number);
    *value = number.bits;
    return is_integer;
}
