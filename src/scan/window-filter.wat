;; The loops of window-filter.ts. A filter is two Bloom filters of the same size, one after the other. In each, a
;; window's hash picks a word of 32 bits by its top bits, and one of the PATTERNS by its low bits.
(module
  ;; It has room for four filters of the largest size, and only what is used takes memory. To grow it instead would
  ;; detach a buffer, after which V8 checks for that in each access to any typed array of the thread.
  (memory (export "memory") 1026)

  ;; The memory has a block of data from 0 on, with the LOOK_AHEAD bytes that follow it. Then come these.
  ;; The positions that were found, of 4 bytes each.
  (global $FOUND (export "FOUND") i32 (i32.const 0x08000))
  ;; 1,024 words with a few bits each. To look one up is twice as fast as to shift bits into place.
  (global $PATTERNS (export "PATTERNS") i32 (i32.const 0x1f000))
  (global (export "FILTERS") i32 (i32.const 0x20000))
  ;; It is even, so that the even positions of a block are those of the data.
  (global (export "BLOCK") i32 (i32.const 28672))
  (global (export "LOOK_AHEAD") i32 (i32.const 8))

  ;; A window is loaded as 8 bytes. These factors end in a zero byte, so the eighth has no part in the product.
  (global $FIRST_FACTOR i64 (i64.const 0x9e3779b97f4a7d00))
  (global $SECOND_FACTOR i64 (i64.const 0xc2b2ae3d27d4eb00))

  ;; Of 32 bits.
  (func $hashOf (param $window i64) (param $factor i64) (result i64)
    (i64.shr_u (i64.mul (local.get $window) (local.get $factor)) (i64.const 32)))

  ;; A half has $size bytes, and a word may start at any of them but the last three.
  (func $wordOf (param $half i32) (param $size i32) (param $hash i64) (result i32)
    (i32.add (local.get $half)
      (i32.wrap_i64
        (i64.shr_u (i64.mul (local.get $hash) (i64.extend_i32_u (i32.sub (local.get $size) (i32.const 3)))) (i64.const 32)))))

  (func $patternOf (param $hash i64) (result i32)
    (i32.load (i32.add (global.get $PATTERNS) (i32.and (i32.wrap_i64 (local.get $hash)) (i32.const 0xffc)))))

  (func $set (param $half i32) (param $size i32) (param $hash i64)
    (local $word i32)
    (local.set $word (call $wordOf (local.get $half) (local.get $size) (local.get $hash)))
    (i32.store (local.get $word) (i32.or (i32.load (local.get $word)) (call $patternOf (local.get $hash)))))

  (func $has (param $half i32) (param $size i32) (param $hash i64) (result i32)
    (local $pattern i32)
    (i32.eq
      (local.tee $pattern (call $patternOf (local.get $hash)))
      (i32.and (local.get $pattern) (i32.load (call $wordOf (local.get $half) (local.get $size) (local.get $hash))))))

  ;; $head is the window's first 4 bytes, and $tail its last 4.
  (func (export "add") (param $filter i32) (param $size i32) (param $head i32) (param $tail i32)
    (local $window i64)
    (local.set $window
      (i64.or (i64.extend_i32_u (local.get $head)) (i64.shl (i64.extend_i32_u (local.get $tail)) (i64.const 24))))
    (call $set (local.get $filter) (local.get $size) (call $hashOf (local.get $window) (global.get $FIRST_FACTOR)))
    (call $set (i32.add (local.get $filter) (local.get $size)) (local.get $size)
      (call $hashOf (local.get $window) (global.get $SECOND_FACTOR))))

  ;; Lists the even positions that the first half has. It spells out $has, because Node 20 inlines no call.
  (func $findInFirstHalf (param $filter i32) (param $size i32) (param $length i32) (result i32)
    (local $at i32) (local $hash i64) (local $starts i64) (local $pattern i32) (local $count i32)
    (local.set $starts (i64.extend_i32_u (i32.sub (local.get $size) (i32.const 3))))
    (loop $next
      (local.set $hash (i64.shr_u (i64.mul (i64.load (local.get $at)) (global.get $FIRST_FACTOR)) (i64.const 32)))
      (local.set $pattern (i32.load offset=0x1f000 (i32.and (i32.wrap_i64 (local.get $hash)) (i32.const 0xffc))))
      (if
        (i32.eq (local.get $pattern)
          (i32.and (local.get $pattern)
            (i32.load
              (i32.add (local.get $filter)
                (i32.wrap_i64 (i64.shr_u (i64.mul (local.get $hash) (local.get $starts)) (i64.const 32)))))))
        (then
          (i32.store (i32.add (global.get $FOUND) (i32.shl (local.get $count) (i32.const 2))) (local.get $at))
          (local.set $count (i32.add (local.get $count) (i32.const 1)))))
      (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 2))) (local.get $length))))
    (local.get $count))

  ;; Lists the even positions that both halves have. Returns how many there are.
  (func (export "find") (param $filter i32) (param $size i32) (param $length i32) (result i32)
    (local $listed i32) (local $each i32) (local $at i32) (local $half i32) (local $count i32)
    (local.set $listed (call $findInFirstHalf (local.get $filter) (local.get $size) (local.get $length)))
    (local.set $half (i32.add (local.get $filter) (local.get $size)))
    (block $done
      (loop $next
        (br_if $done (i32.eq (local.get $each) (local.get $listed)))
        (local.set $at (i32.load (i32.add (global.get $FOUND) (i32.shl (local.get $each) (i32.const 2)))))
        (i32.store (i32.add (global.get $FOUND) (i32.shl (local.get $count) (i32.const 2))) (local.get $at))
        (local.set $count
          (i32.add (local.get $count)
            (call $has (local.get $half) (local.get $size)
              (call $hashOf (i64.load (local.get $at)) (global.get $SECOND_FACTOR)))))
        (local.set $each (i32.add (local.get $each) (i32.const 1)))
        (br $next)))
    (local.get $count)))
