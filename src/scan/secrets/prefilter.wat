;; The loops that look at every byte of an image. Each marks one class of bytes, 16 at a time, and then lists the
;; few positions that are worth a closer look. prefilter.ts is the only caller, and explains what the positions mean.
(module
  (memory (export "memory") 4)

  ;; The memory has a block of data from 0 on, with the LOOK_AHEAD bytes that follow it. Then come these.
  ;; One bit for each byte of the data. $markOpenings names this address as an offset.
  (global $MARKS i32 (i32.const 0x08000))
  ;; Three tables by byte, which prefilter.ts fills in: its value as a digit of base64 and of hex, or -1, and whether
  ;; it is readable. The loops name these addresses as offsets, which saves an addition for each byte.
  (global $BASE64 (export "BASE64") i32 (i32.const 0x09000))
  (global $HEX (export "HEX") i32 (i32.const 0x09100))
  (global $READABLE (export "READABLE") i32 (i32.const 0x09200))
  ;; For a window's second and third byte, by their low 4 bits: one bit for the low 3 of each first byte that they follow.
  (global $SECONDS i32 (i32.const 0x09300))
  (global $THIRDS i32 (i32.const 0x09310))
  ;; One bit for each value of $slotOf.
  (global $WINDOWS i32 (i32.const 0x10000))
  ;; The positions that were found, of 4 bytes each.
  (global $FOUND (export "FOUND") i32 (i32.const 0x20000))
  ;; A multiple of the loops' longest step, 64.
  (global (export "BLOCK") i32 (i32.const 28672))
  (global $LOOK_AHEAD (export "LOOK_AHEAD") i32 (i32.const 64))

  ;; Hashes four bytes to 19 bits, whatever their letter case.
  (func $slotOf (param $window i32) (result i32)
    (i32.shr_u
      (i32.mul (i32.or (local.get $window) (i32.const 0x20202020)) (i32.const 0x9e3779b1))
      (i32.const 13)))

  (func $setBit (param $address i32) (param $bit i32)
    (i32.store8 (local.get $address)
      (i32.or
        (i32.load8_u (local.get $address))
        (i32.shl (i32.const 1) (i32.and (local.get $bit) (i32.const 7))))))

  (func (export "addWindow") (param $window i32)
    (local $slot i32)
    (local.set $slot (call $slotOf (local.get $window)))
    (call $setBit (i32.add (global.get $WINDOWS) (i32.shr_u (local.get $slot) (i32.const 3))) (local.get $slot))
    (call $setBit
      (i32.add (global.get $SECONDS) (i32.and (i32.shr_u (local.get $window) (i32.const 8)) (i32.const 15)))
      (local.get $window))
    (call $setBit
      (i32.add (global.get $THIRDS) (i32.and (i32.shr_u (local.get $window) (i32.const 16)) (i32.const 15)))
      (local.get $window)))

  ;; Marks where three ASCII characters above the space start, of which $SECONDS and $THIRDS let the last two follow the first.
  (func $markOpenings (param $end i32)
    (local $at i32) (local $first v128) (local $second v128) (local $third v128)
    (local $bits v128) (local $seconds v128) (local $thirds v128) (local $low v128) (local $space v128)
    (local.set $bits (v128.const i8x16 1 2 4 8 16 32 64 128 1 2 4 8 16 32 64 128))
    (local.set $seconds (v128.load (global.get $SECONDS)))
    (local.set $thirds (v128.load (global.get $THIRDS)))
    (local.set $low (i8x16.splat (i32.const 15)))
    (local.set $space (i8x16.splat (i32.const 0x20)))
    (loop $next
      (local.set $first (v128.load (local.get $at)))
      (local.set $second (v128.load offset=1 (local.get $at)))
      (local.set $third (v128.load offset=2 (local.get $at)))
      (i32.store16 offset=0x08000 (i32.shr_u (local.get $at) (i32.const 3))
        (i8x16.bitmask
          (v128.andnot
            (i8x16.gt_s
              (i8x16.min_s (local.get $first) (i8x16.min_s (local.get $second) (local.get $third)))
              (local.get $space))
            (i8x16.eq
              (v128.const i64x2 0 0)
              (v128.and
                (i8x16.swizzle (local.get $bits) (v128.and (local.get $first) (local.get $low)))
                (v128.and
                  (i8x16.swizzle (local.get $seconds) (v128.and (local.get $second) (local.get $low)))
                  (i8x16.swizzle (local.get $thirds) (v128.and (local.get $third) (local.get $low)))))))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end)))))

  ;; Marks the digits of base64 and base64url.
  (func $markDigits (param $end i32)
    (local $at i32) (local $bytes v128)
    (loop $next
      (local.set $bytes (v128.load (local.get $at)))
      (i32.store16 (i32.add (global.get $MARKS) (i32.shr_u (local.get $at) (i32.const 3)))
        (i8x16.bitmask
          (v128.or
            (v128.or
              ;; A letter.
              (i8x16.le_u
                (i8x16.sub (v128.or (local.get $bytes) (i8x16.splat (i32.const 0x20))) (i8x16.splat (i32.const 0x61)))
                (i8x16.splat (i32.const 25)))
              ;; From "/" to "9".
              (i8x16.le_u (i8x16.sub (local.get $bytes) (i8x16.splat (i32.const 0x2f))) (i8x16.splat (i32.const 10))))
            ;; "+", "-" or "_".
            (v128.or
              (i8x16.eq (local.get $bytes) (i8x16.splat (i32.const 0x2b)))
              (v128.or
                (i8x16.eq (local.get $bytes) (i8x16.splat (i32.const 0x2d)))
                (i8x16.eq (local.get $bytes) (i8x16.splat (i32.const 0x5f))))))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 16))) (local.get $end)))))

  ;; Lists the openings that, with the next byte, may be a window. Returns how many there are.
  (func (export "findWindows") (param $length i32) (result i32)
    (local $base i32) (local $marks i64) (local $at i32) (local $slot i32) (local $count i32)
    (call $markOpenings (i32.and (i32.add (local.get $length) (i32.const 63)) (i32.const -64)))
    (loop $nextStep
      (local.set $marks (i64.load (i32.add (global.get $MARKS) (i32.shr_u (local.get $base) (i32.const 3)))))
      (if (i64.ne (local.get $marks) (i64.const 0))
        (then
          (loop $nextMark
            (local.set $at (i32.add (local.get $base) (i32.wrap_i64 (i64.ctz (local.get $marks)))))
            ;; This is $slotOf, spelt out because Node 20 inlines no call.
            (local.set $slot
              (i32.shr_u
                (i32.mul (i32.or (i32.load (local.get $at)) (i32.const 0x20202020)) (i32.const 0x9e3779b1))
                (i32.const 13)))
            (if
              (i32.and
                (i32.shr_u
                  (i32.load8_u (i32.add (global.get $WINDOWS) (i32.shr_u (local.get $slot) (i32.const 3))))
                  (i32.and (local.get $slot) (i32.const 7)))
                (i32.const 1))
              (then
                (i32.store (i32.add (global.get $FOUND) (i32.shl (local.get $count) (i32.const 2))) (local.get $at))
                (local.set $count (i32.add (local.get $count) (i32.const 1)))))
            (local.set $marks (i64.and (local.get $marks) (i64.sub (local.get $marks) (i64.const 1))))
            (br_if $nextMark (i64.ne (local.get $marks) (i64.const 0))))))
      (br_if $nextStep (i32.lt_u (local.tee $base (i32.add (local.get $base) (i32.const 64))) (local.get $length))))
    (local.get $count))

  ;; Lists where "%" and two hex digits stand. Returns how many there are.
  (func (export "findEscapes") (param $length i32) (result i32)
    (local $base i32) (local $marks i32) (local $at i32) (local $count i32) (local $percent v128)
    (local.set $percent (i8x16.splat (i32.const 0x25)))
    (loop $nextStep
      (if (local.tee $marks (i8x16.bitmask (i8x16.eq (v128.load (local.get $base)) (local.get $percent))))
        (then
          (loop $nextMark
            (local.set $at (i32.add (local.get $base) (i32.ctz (local.get $marks))))
            (if
              (i32.ge_s
                (i32.or
                  (i32.load8_s offset=0x09100 (i32.load8_u offset=1 (local.get $at)))
                  (i32.load8_s offset=0x09100 (i32.load8_u offset=2 (local.get $at))))
                (i32.const 0))
              (then
                (i32.store (i32.add (global.get $FOUND) (i32.shl (local.get $count) (i32.const 2))) (local.get $at))
                (local.set $count (i32.add (local.get $count) (i32.const 1)))))
            (br_if $nextMark
              (local.tee $marks (i32.and (local.get $marks) (i32.sub (local.get $marks) (i32.const 1))))))))
      (br_if $nextStep (i32.lt_u (local.tee $base (i32.add (local.get $base) (i32.const 16))) (local.get $length))))
    (local.get $count))

  ;; Lists where $shortest (9 to 32) digits in a row start, and some places within such a run. Returns how many they are.
  (func $findRuns (param $length i32) (param $shortest i32) (result i32)
    (local $base i32) (local $marks i64) (local $runs i64) (local $starts i32) (local $count i32)
    (local $fourth i64) (local $fifth i64)
    (call $markDigits (i32.add (local.get $length) (global.get $LOOK_AHEAD)))
    ;; Shifts by 1, 2 and 4 leave the starts of 8 marks in a row. Two more make up the rest.
    (local.set $fourth
      (i64.extend_i32_u
        (select (i32.const 8) (i32.sub (local.get $shortest) (i32.const 8)) (i32.ge_u (local.get $shortest) (i32.const 16)))))
    (local.set $fifth (i64.sub (i64.extend_i32_u (i32.sub (local.get $shortest) (i32.const 8))) (local.get $fourth)))
    (loop $nextStep
      (local.set $marks (i64.load (i32.add (global.get $MARKS) (i32.shr_u (local.get $base) (i32.const 3)))))
      (local.set $runs (i64.and (local.get $marks) (i64.shr_u (local.get $marks) (i64.const 1))))
      (local.set $runs (i64.and (local.get $runs) (i64.shr_u (local.get $runs) (i64.const 2))))
      (local.set $runs (i64.and (local.get $runs) (i64.shr_u (local.get $runs) (i64.const 4))))
      (local.set $runs (i64.and (local.get $runs) (i64.shr_u (local.get $runs) (local.get $fourth))))
      (local.set $runs (i64.and (local.get $runs) (i64.shr_u (local.get $runs) (local.get $fifth))))
      ;; Of the 64 marks, the last 32 only look ahead. One that follows another starts nothing.
      (local.set $starts
        (i32.wrap_i64 (i64.and (local.get $runs) (i64.xor (i64.shl (local.get $marks) (i64.const 1)) (i64.const -1)))))
      (if (local.get $starts)
        (then
          (loop $nextStart
            (i32.store (i32.add (global.get $FOUND) (i32.shl (local.get $count) (i32.const 2)))
              (i32.add (local.get $base) (i32.ctz (local.get $starts))))
            (local.set $count (i32.add (local.get $count) (i32.const 1)))
            (br_if $nextStart
              (local.tee $starts (i32.and (local.get $starts) (i32.sub (local.get $starts) (i32.const 1))))))))
      (br_if $nextStep (i32.lt_u (local.tee $base (i32.add (local.get $base) (i32.const 32))) (local.get $length))))
    (local.get $count))

  ;; Where the marks from $at on end, or $limit if that is sooner.
  (func $endOfRun (param $at i32) (param $limit i32) (result i32)
    (local $count i32)
    (loop $next
      ;; The shift leaves at least 57 marks.
      (local.set $count
        (i32.wrap_i64
          (i64.ctz
            (i64.xor
              (i64.shr_u
                (i64.load (i32.add (global.get $MARKS) (i32.shr_u (local.get $at) (i32.const 3))))
                (i64.extend_i32_u (i32.and (local.get $at) (i32.const 7))))
              (i64.const -1)))))
      (local.set $at (i32.add (local.get $at) (local.get $count)))
      (br_if $next (i32.and (i32.gt_u (local.get $count) (i32.const 56)) (i32.lt_u (local.get $at) (local.get $limit)))))
    (select (local.get $at) (local.get $limit) (i32.lt_u (local.get $at) (local.get $limit))))

  ;; Whether, of the groups of four digits from $first on, some in a row that are $span long are all readable base64.
  ;; It tries such a row from its end, and the next row starts after the group that failed.
  (func $hasBase64Text (param $first i32) (param $end i32) (param $span i32) (result i32)
    (local $at i32) (local $bits i32)
    (loop $nextRow
      (local.set $at (i32.add (local.get $first) (local.get $span)))
      (if (i32.gt_u (local.get $at) (local.get $end)) (then (return (i32.const 0))))
      (loop $nextGroup
        (local.set $at (i32.sub (local.get $at) (i32.const 4)))
        (local.set $bits
          (i32.or
            (i32.or
              (i32.shl (i32.load8_u offset=0x09000 (i32.load8_u (local.get $at))) (i32.const 18))
              (i32.shl (i32.load8_u offset=0x09000 (i32.load8_u offset=1 (local.get $at))) (i32.const 12)))
            (i32.or
              (i32.shl (i32.load8_u offset=0x09000 (i32.load8_u offset=2 (local.get $at))) (i32.const 6))
              (i32.load8_u offset=0x09000 (i32.load8_u offset=3 (local.get $at))))))
        (if
          (i32.and
            (i32.load8_u offset=0x09200 (i32.shr_u (local.get $bits) (i32.const 16)))
            (i32.and
              (i32.load8_u offset=0x09200 (i32.and (i32.shr_u (local.get $bits) (i32.const 8)) (i32.const 255)))
              (i32.load8_u offset=0x09200 (i32.and (local.get $bits) (i32.const 255)))))
          (then
            (br_if $nextGroup (i32.gt_u (local.get $at) (local.get $first)))
            (return (i32.const 1)))))
      (local.set $first (i32.add (local.get $at) (i32.const 4)))
      (br $nextRow))
    (unreachable))

  ;; The same for pairs of hex digits.
  (func $hasHexText (param $first i32) (param $end i32) (param $span i32) (result i32)
    (local $at i32) (local $byte i32)
    (loop $nextRow
      (local.set $at (i32.add (local.get $first) (local.get $span)))
      (if (i32.gt_u (local.get $at) (local.get $end)) (then (return (i32.const 0))))
      (loop $nextPair
        (local.set $at (i32.sub (local.get $at) (i32.const 2)))
        (local.set $byte
          (i32.or
            (i32.shl (i32.load8_s offset=0x09100 (i32.load8_u (local.get $at))) (i32.const 4))
            (i32.load8_s offset=0x09100 (i32.load8_u offset=1 (local.get $at)))))
        (if
          (i32.and
            (i32.ge_s (local.get $byte) (i32.const 0))
            (i32.load8_u offset=0x09200 (i32.and (local.get $byte) (i32.const 255))))
          (then
            (br_if $nextPair (i32.gt_u (local.get $at) (local.get $first)))
            (return (i32.const 1)))))
      (local.set $first (i32.add (local.get $at) (i32.const 2)))
      (br $nextRow))
    (unreachable))

  ;; Whether a whole run opens as gzip does, may go on in the next line, or has text at some alignment.
  (func $mayHideText (param $start i32) (param $end i32) (param $base64Span i32) (param $hexSpan i32) (param $wrapped i32)
    (result i32)
    (local $after i32) (local $phase i32)
    ;; "H4sI"
    (if (i32.eq (i32.load (local.get $start)) (i32.const 0x49733448)) (then (return (i32.const 1))))
    (local.set $after (i32.load8_u (local.get $end)))
    (if
      (i32.and
        (i32.ge_u (i32.sub (local.get $end) (local.get $start)) (local.get $wrapped))
        (i32.or
          (i32.or (i32.eq (local.get $after) (i32.const 0x0a)) (i32.eq (local.get $after) (i32.const 0x0d)))
          (i32.eq (local.get $after) (i32.const 0x5c))))
      (then (return (i32.const 1))))
    (loop $next
      (if (call $hasBase64Text (i32.add (local.get $start) (local.get $phase)) (local.get $end) (local.get $base64Span))
        (then (return (i32.const 1))))
      (br_if $next (i32.lt_u (local.tee $phase (i32.add (local.get $phase) (i32.const 1))) (i32.const 4))))
    (i32.or
      (call $hasHexText (local.get $start) (local.get $end) (local.get $hexSpan))
      (call $hasHexText (i32.add (local.get $start) (i32.const 1)) (local.get $end) (local.get $hexSpan))))

  ;; Lists the runs that may hide text, and any that goes on past the bytes at hand. Returns how many there are.
  (func (export "findEncoded")
    (param $length i32) (param $shortest i32) (param $base64Span i32) (param $hexSpan i32) (param $wrapped i32)
    (result i32)
    (local $listed i32) (local $each i32) (local $start i32) (local $end i32) (local $limit i32) (local $count i32)
    (local.set $listed (call $findRuns (local.get $length) (local.get $shortest)))
    (local.set $limit (i32.add (local.get $length) (global.get $LOOK_AHEAD)))
    (block $done
      (loop $next
        (br_if $done (i32.eq (local.get $each) (local.get $listed)))
        (local.set $start (i32.load (i32.add (global.get $FOUND) (i32.shl (local.get $each) (i32.const 2)))))
        (local.set $each (i32.add (local.get $each) (i32.const 1)))
        (br_if $next (i32.lt_u (local.get $start) (local.get $end)))
        (local.set $end (call $endOfRun (local.get $start) (local.get $limit)))
        (if (i32.lt_u (local.get $end) (local.get $limit))
          (then
            (br_if $next
              (i32.eqz
                (call $mayHideText (local.get $start) (local.get $end)
                  (local.get $base64Span) (local.get $hexSpan) (local.get $wrapped))))))
        (i32.store (i32.add (global.get $FOUND) (i32.shl (local.get $count) (i32.const 2))) (local.get $start))
        (local.set $count (i32.add (local.get $count) (i32.const 1)))
        (br $next)))
    (local.get $count)))
