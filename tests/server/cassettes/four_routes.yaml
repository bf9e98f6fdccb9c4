interactions:
- request:
    body: '{"content":"I keep bees","user_id":"ada"}'
    headers:
      Content-Length:
      - '41'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/store
  response:
    body:
      string: '{"ok":true}'
    headers:
      content-length:
      - '11'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"content":"I am afraid of bees","user_id":"ns1+ead614fb5e3fefff3ba89e1f81e64755c8f299c1c5c6a2e6c1bd53d452a4718b"}'
    headers:
      Content-Length:
      - '114'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/store
  response:
    body:
      string: '{"ok":true}'
    headers:
      content-length:
      - '11'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query":"bees","top_k":5,"user_id":"ada"}'
    headers:
      Content-Length:
      - '42'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/recall
  response:
    body:
      string: '{"memories":["I keep bees"]}'
    headers:
      content-length:
      - '28'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"user_id":"ada"}'
    headers:
      Content-Length:
      - '17'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/sync
  response:
    body:
      string: '{"ok":true}'
    headers:
      content-length:
      - '11'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"forget_all":true,"user_id":"ada"}'
    headers:
      Content-Length:
      - '35'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/forget
  response:
    body:
      string: '{"ok":true}'
    headers:
      content-length:
      - '11'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query":"bees","top_k":5,"user_id":"ada"}'
    headers:
      Content-Length:
      - '42'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/recall
  response:
    body:
      string: '{"memories":[]}'
    headers:
      content-length:
      - '15'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query":"bees","top_k":5,"user_id":"ns1+ead614fb5e3fefff3ba89e1f81e64755c8f299c1c5c6a2e6c1bd53d452a4718b"}'
    headers:
      Content-Length:
      - '107'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/recall
  response:
    body:
      string: '{"memories":["I am afraid of bees"]}'
    headers:
      content-length:
      - '36'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
    status:
      code: 200
      message: OK
- request:
    body: '{"query":"bees","top_k":5}'
    headers:
      Content-Length:
      - '26'
      Content-Type:
      - application/json
      User-Agent:
      - memory_adapters
    method: POST
    uri: http://127.0.0.1:45849/v1/recall
  response:
    body:
      string: '{"error": "AuthError", "message": "This server does not know that key."}'
    headers:
      content-length:
      - '72'
      content-type:
      - application/json
      date:
      - Fri, 25 Dec 2026 09:56:41 GMT
      www-authenticate:
      - Bearer
    status:
      code: 401
      message: Unauthorized
version: 1
